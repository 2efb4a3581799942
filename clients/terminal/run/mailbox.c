#include "clients/terminal/run/mailbox.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/span.h"

bool mailbox_open(struct mailbox *mailbox, const char *parent, struct error *err)
{
    mailbox->folder = xformat("%s/mailbox", parent);
    char *lock = xformat("%s/lock", mailbox->folder);
    mailbox->lock = mkdir(mailbox->folder, 0700) == 0 ? open(lock, O_RDWR | O_CREAT | O_CLOEXEC, 0600) : -1;
    free(lock);
    if (mailbox->lock < 0)
        return error_from_errno(err, "make", mailbox->folder);
    flock(mailbox->lock, LOCK_EX); /* where there are no locks, a process takes us for alive */
    return true;
}

/* The file is moved aside first, so that a newer one which comes meanwhile is not removed unread. */
static json_t *take_file(int folder, const char *name)
{
    int fd =
        renameat(folder, name, folder, "taken") == 0 ? openat(folder, "taken", O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return NULL;
    FILE *file = memory_or_abort(fdopen(fd, "r"));
    json_t *status = json_loadf(file, JSON_ALLOW_NUL, NULL);
    fclose(file);
    return status;
}

json_t *mailbox_take(const struct mailbox *mailbox)
{
    json_t *statuses = json_object();
    DIR *folder = opendir(mailbox->folder);
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (span_ends_with(span_of(entry->d_name), SPAN(".status")))
            json_object_set_new(statuses, entry->d_name, take_file(dirfd(folder), entry->d_name));
    if (folder)
        closedir(folder);
    return statuses;
}

void mailbox_close(struct mailbox *mailbox)
{
    if (mailbox->folder && mailbox->lock >= 0)
        close(mailbox->lock);
    free(mailbox->folder);
}
