#include "streams/runs/log_file.h"

#include <unistd.h>

#include "base/file.h"

struct log_file *log_file_new(const char *folder, const char *name)
{
    struct log_file *file = xcalloc(1, sizeof *file);
    file->path = xformat("%s/%s", folder, name);
    file->name = file->path + strlen(folder) + 1;
    file->kind = log_format_of(span_of(name));
    file->reader.may_lack_checksums = file->kind != LOG_TENSORBOARD;
    file->timestamp = log_format_start_time(file->kind, span_of(basename(name)));
    return file;
}

void log_file_rewind(struct log_file *file)
{
    record_reader_reset(&file->reader);
    lineage_events_clear(&file->lineage);
    buffer_free(&file->heading);
    arena_release(&file->arena);
    file->state = NULL;
    file->passed_over = file->title = NULL;
    file->fingerprint = 0;
    file->graph = (struct file_graph){ 0 };
    file->is_behind = true;
}

void log_file_free(struct log_file *file)
{
    log_file_rewind(file);
    free(file->path);
    free(file);
}

int log_file_open(const char *path, ino_t inode)
{
    struct error ignored;
    struct stat status;
    int fd = file_open(path, NULL, &ignored);
    if (fd < 0 || (fstat(fd, &status) == 0 && status.st_ino == inode))
        return fd;
    close(fd);
    return -1;
}

int log_file_compare_starts(const struct log_file *a, const struct log_file *b)
{
    if (a->timestamp != b->timestamp)
        return a->timestamp < b->timestamp ? -1 : 1;
    bool a_is_alone = a->kind == LOG_TENSORBOARD, b_is_alone = b->kind == LOG_TENSORBOARD;
    return a_is_alone && b_is_alone ? strcmp(a->name, b->name) : a_is_alone - b_is_alone;
}

int log_file_compare(const void *a, const void *b)
{
    const struct log_file *first = *(struct log_file *const *)a, *second = *(struct log_file *const *)b;
    int order = log_file_compare_starts(first, second);
    return order ? order : strcmp(second->name, first->name);
}

struct damage log_file_damage(const struct log_file *file)
{
    if (file->is_unreadable)
        return (struct damage){ "the file cannot be read", 0 };
    return file->reader.lost.reason ? file->reader.lost : file->reader.unfinished;
}
