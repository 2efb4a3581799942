#include "clients/terminal/run/keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "clients/terminal/member.h"
#include "clients/terminal/run/secrets.h"
#include "clients/terminal/text.h"
#include "streams/jobs/eviction.h"

#define HEARTBEAT_SECONDS 30
#define TRIM_SECONDS 120
#define LONGEST_TRIM_SECONDS 2 /* the next one goes on from there */

bool keeper_open(struct keeper *keeper, const char *workspace, const char *size, struct error *err)
{
    *keeper = (struct keeper){ .lock = -1, .is_elsewhere = workspace, .keeps_status = true };
    return history_open(&keeper->history, &keeper->arena, workspace, size, err);
}

void keeper_complain(struct keeper *keeper, const char *trouble)
{
    if (!keeper->has_complained)
        log_warning("%s. The job goes on.", trouble);
    keeper->has_complained = true;
}

static void fail(struct keeper *keeper, const struct error *err)
{
    keeper_complain(keeper,
                    arena_format(&keeper->arena, "this job's history is not all kept: %s", err->message).ptr);
}

static bool take_folder(struct keeper *keeper, const char *folder, struct error *err)
{
    const char *lock = arena_format(&keeper->arena, "%s/" JOB_LOCK_FILE, folder).ptr;
    if ((keeper->lock = open(lock, O_RDWR | O_CREAT | O_CLOEXEC, 0600)) < 0) {
        error_from_errno(err, "make", lock);
        rmdir(folder);
        return false;
    }
    fcntl(keeper->lock, F_OFD_SETLK,
          &(struct flock){ .l_type = F_RDLCK }); /* or else our heartbeat must do */
    keeper->folder = folder;
    return true;
}

static const char *path_of(struct keeper *keeper, const char *name)
{
    return arena_format(&keeper->arena, "%s/%s%s%s", keeper->history.folder, keeper->id, *name ? "/" : "",
                        name)
        .ptr;
}

static bool make_folder(struct keeper *keeper, struct error *err)
{
    if (!file_make_folders(keeper->history.folder, 0700, err))
        return false;
    const char *folder;
    while (mkdir(folder = path_of(keeper, ""), 0700) != 0) {
        if (errno != EEXIST)
            return error_from_errno(err, "make the folder", folder);
        history_make_id(keeper->id);
    }
    return take_folder(keeper, folder, err);
}

static void adopt(struct keeper *keeper, const json_t *theirs)
{
    const char *folder = arena_copy(&keeper->arena, span_of(member_text(theirs, "folder"))).ptr;
    keeper->is_elsewhere = strcmp(folder, keeper->history.folder) != 0;
    keeper->history.folder = folder;
    if (!keeper->history.is_size_given)
        keeper->history.size = (uint64_t)member_int(theirs, "size");
}

void keeper_begin(struct keeper *keeper, struct service *service, bool may_adopt)
{
    const json_t *theirs = json_object_get(service->info, "history");
    struct error err;
    bool is_near = !service->pid && service_is_near(service);
    if (is_near && may_adopt)
        adopt(keeper, theirs);
    if (!keeper->history.size)
        return;
    history_make_id(keeper->id);
    if (!make_folder(keeper, &err))
        fail(keeper, &err);
    if (service->pid)
        service_show_history(service, keeper->history.folder);
    else if (!is_near || !member_is(theirs, "folder", keeper->history.folder))
        keeper->mirror = &service->api;
}

static json_t *find_commit(void)
{
    char commit[80] = "";
    FILE *git =
        popen("git rev-parse --verify --quiet HEAD </dev/null 2>/dev/null", "re"); // NOLINT(cert-env33-c)
    bool is_known = git && fscanf(git, "%79[0-9a-f]", commit) == 1;
    if (git)
        pclose(git);
    return is_known ? json_string(commit) : NULL;
}

static void write_here(struct keeper *keeper, const char *name, struct span text)
{
    struct error err;
    char *path = keeper->folder ? xformat("%s/%s", keeper->folder, name) : NULL;
    if (path && !file_replace_at_once(path, text, &err))
        fail(keeper, &err);
    free(path);
}

static void write_to_mirror(const struct keeper *keeper, const char *name, struct span text)
{
    if (!keeper->mirror)
        return;
    struct error ignored;
    struct api api = api_clone(keeper->mirror); /* its own connection may be in the middle of a long poll */
    json_t *body = json_pack("{ss%,ss}", "status", text.ptr, text.len, "file", name);
    json_decref(api_post(&api, body, &ignored, "/api/v1/jobs/%s", keeper->id));
    api_disconnect(&api);
}

void keeper_write(struct keeper *keeper, const char *name, struct span text)
{
    write_here(keeper, name, text);
    write_to_mirror(keeper, name, text);
}

static void write_status(struct keeper *keeper, const struct report *report)
{
    keeper->written_at = clock_steady();
    if (keeper->keeps_status)
        write_here(keeper, JOB_RUN_FILE, buffer_span(&report->status));
    if (!keeper->is_guest)
        write_to_mirror(keeper, JOB_RUN_FILE, buffer_span(&report->status));
}

void keeper_join(struct keeper *keeper, const struct report *report, const char *id)
{
    const char *stem;
    json_t *status;
    json_object_foreach (report->job.statuses, stem, status)
        if (member_is(status, "job", keeper->id)) /* we have a job of our own as well */
            return;
    if (!*keeper->id || !history_is_id(span_of(id)))
        return;
    write_to_mirror(keeper, JOB_RUN_FILE, SPAN(""));
    if (keeper->folder) {
        close(keeper->lock);
        unlink(path_of(keeper, JOB_RUN_FILE));
        unlink(path_of(keeper, JOB_LOCK_FILE));
        rmdir(keeper->folder);
    }
    snprintf(keeper->id, sizeof keeper->id, "%s", id);
    keeper->is_guest = true;
    keeper->keeps_status = access(path_of(keeper, JOB_RUN_FILE), F_OK) != 0;
    bool had_folder = keeper->folder;
    struct error err;
    keeper->folder = NULL;
    if (had_folder && !take_folder(keeper, path_of(keeper, ""), &err))
        fail(keeper, &err);
    write_status(keeper, report);
}

void keeper_describe(struct keeper *keeper, struct report *report, const char *name, const word_list *command)
{
    char here[PATH_MAX], host[HOST_NAME_MAX + 1] = "";
    gethostname(host, HOST_NAME_MAX);
    json_object_update_new(report->heading,
                           json_pack("{ss,so,so,so*,so,sf}", "name", name, "command", secrets_mask(command),
                                     "folder", field_new_text(span_of(getcwd(here, sizeof here))), "commit",
                                     *keeper->id ? find_commit() : NULL, "host",
                                     field_new_text(span_of(host)), "began", clock_wall()));
    report_refresh(report);
    write_status(keeper, report);
    keeper->trimmed_at = keeper->written_at;
}

static void trim(struct keeper *keeper)
{
    struct eviction eviction = { .list.history = &keeper->history };
    struct error ignored;
    keeper->trimmed_at = clock_steady();
    while (eviction_step(&eviction, &ignored) == AGAIN &&
           clock_steady() - keeper->trimmed_at < LONGEST_TRIM_SECONDS)
        continue;
    job_list_save_index(&eviction.list);
    eviction_free(&eviction);
}

void keeper_attend(struct keeper *keeper, const struct report *report)
{
    if (clock_steady() - keeper->written_at > HEARTBEAT_SECONDS)
        write_status(keeper, report);
    if (keeper->folder && clock_steady() - keeper->trimmed_at > TRIM_SECONDS)
        trim(keeper);
}

void keeper_end(struct keeper *keeper, const struct report *report)
{
    write_status(keeper, report);
    if (keeper->lock >= 0)
        close(keeper->lock);
    keeper->lock = -1;
    if (*keeper->id)
        trim(keeper);
}

void keeper_describe_command(const struct keeper *keeper, struct buffer *out)
{
    if (!keeper->folder)
        return;
    text_add(out, "To see it again: stepscope show %s", keeper->id);
    if (keeper->is_elsewhere) {
        char *workspace = xformat("%.*s", (int)(strlen(keeper->history.folder) - strlen("/history")),
                                  keeper->history.folder);
        text_add(out, " --workspace ");
        text_add_word(out, workspace);
        free(workspace);
    }
    text_add(out, "\n");
}

void keeper_close(struct keeper *keeper)
{
    if (keeper->lock >= 0)
        close(keeper->lock);
    arena_release(&keeper->arena);
}
