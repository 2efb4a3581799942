#include "clients/terminal/run/library.h"

#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

/* The job will run what is in there, so nobody else may be able to change it. */
static bool make_own_folder(const char *path, struct error *err)
{
    struct stat status;
    if (!file_make_folders(path, 0700, err))
        return false;
    return (lstat(path, &status) == 0 && status.st_uid == geteuid() && stat(path, &status) == 0 &&
            status.st_uid == geteuid() && !(status.st_mode & S_IWOTH)) ||
           error_set(err, &FORBIDDEN_PATH, "%s is not yours alone", path);
}

/* Each file is looked at, since cleaners remove old ones singly. Many may do this at once. */
static bool write_missing_files(const char *folder, struct error *err)
{
    bool ok = true;
    for (const struct library_file *file = LIBRARY_FILES; ok && file->path; file++) {
        char *path = xformat("%s/%s", folder, file->path), *copy = xstrdup(path);
        struct stat status;
        if (stat(path, &status) != 0 || (size_t)status.st_size != file->content.len)
            ok =
                file_make_folders(dirname(copy), 0700, err) && file_replace_at_once(path, file->content, err);
        free(copy);
        free(path);
    }
    return ok;
}

/* Lines below site-packages are known to be not the user's, and are never blamed. */
static char *unpack_in(const char *parent, struct error *err)
{
    char *version = xformat("%s/library-%s", parent, LIBRARY_DIGEST);
    char *folder = xformat("%s/site-packages", version);
    bool ok =
        make_own_folder(parent, err) && make_own_folder(version, err) && write_missing_files(folder, err);
    free(version);
    if (ok)
        return folder;
    free(folder);
    return NULL;
}

static char *below_variable(const char *name, const char *rest)
{
    const char *folder = getenv(name);
    return folder && folder[0] == '/' ? xformat("%s/%s", folder, rest) : NULL;
}

char *library_unpack(const char *scratch, struct error *err)
{
    char *cache = below_variable("XDG_CACHE_HOME", "stepscope"), *copy = xstrdup(scratch), *folder = NULL;
    char *parents[] = {
        cache ? cache : below_variable("HOME", ".cache/stepscope"),
        xformat("%s/stepscope-cache-%u", dirname(copy), geteuid()),
        xstrdup(scratch),
    };
    for (size_t i = 0; i < COUNT_OF(parents); i++) {
        if (!folder && parents[i])
            folder = unpack_in(parents[i], err);
        free(parents[i]);
    }
    free(copy);
    return folder;
}
