#include "clients/terminal/run/mailbox.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "streams/jobs/job.h"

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

void mailbox_take(const struct mailbox *mailbox, void (*take)(void *, const char *name, struct span text),
                  void *subject)
{
    char *taken = xformat("%s/taken", mailbox->folder);
    DIR *folder = opendir(mailbox->folder);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        struct buffer text = { 0 };
        struct error ignored;
        /* The file is moved aside first, so that a newer one which comes meanwhile is not removed unread. */
        if (span_ends_with(span_of(entry->d_name), SPAN(JOB_STATUS_SUFFIX)) &&
            renameat(dirfd(folder), entry->d_name, AT_FDCWD, taken) == 0 &&
            file_read_all(taken, JOB_STATUS_MAX_BYTES, &text, &ignored))
            take(subject, entry->d_name, buffer_span(&text));
        buffer_free(&text);
    }
    if (folder)
        closedir(folder);
    free(taken);
}

void mailbox_leave(const struct mailbox *mailbox, const char *name, const json_t *content)
{
    char *path = xformat("%s/%s.json", mailbox->folder, name);
    if (json_dump_file(content, path, 0) != 0)
        unlink(path);
    free(path);
}

void mailbox_close(struct mailbox *mailbox)
{
    if (mailbox->folder && mailbox->lock >= 0)
        close(mailbox->lock);
    free(mailbox->folder);
}
