#include "clients/terminal/run/crashes.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "clients/terminal/member.h"

#define LOOK_SECONDS 0.2
#define OOM_SECONDS 10.0 /* a large process takes long to die */

enum { EXIT_BY_SIGNAL = 128, MOST_FRAMES = 12, LONGEST_CODE = 200 };

#define NATIVE_ADVICE "Check the native code that this line calls, and that it was built for this PyTorch."

/* In the order in which they are looked for: the last two are often only another rank's doing. */
static const struct fatal_signal {
    int number;
    const char *name, *words; /* as faulthandler has them */
    const char *advice;
    bool may_follow;
} SIGNALS[] = {
    { SIGSEGV, "SIGSEGV", "Segmentation fault", NATIVE_ADVICE },
    { SIGBUS, "SIGBUS", "Bus error",
      "See whether /dev/shm is full, or a file that is mapped has been cut short." },
    { SIGFPE, "SIGFPE", "Floating", NATIVE_ADVICE },
    { SIGILL, "SIGILL", "Illegal instruction", "Use a build of that library for this machine's processor." },
    { SIGKILL, "SIGKILL", NULL, "Look in the scheduler's log, and in dmesg, for what sent it.", true },
    { SIGABRT, "SIGABRT", "Aborted", "Read what the library printed just before it aborted.", true },
};

struct crash {
    const struct fatal_signal *signal;
    bool is_out_of_memory;
    long long step;
    struct span dump; /* faulthandler's */
};

static void count_oom_kills(struct crashes *crashes)
{
    char name[64], value[32];
    FILE *counters = fopen("/proc/vmstat", "re");
    while (counters && fscanf(counters, "%63s %31s", name, value) == 2) {
        if (strcmp(name, "oom_kill") != 0)
            continue;
        long long count = strtoll(value, NULL, 10);
        if (crashes->looked_at > 0 && count > crashes->oom_kills)
            crashes->oom_kill_at = clock_steady();
        crashes->oom_kills = count;
    }
    if (counters)
        fclose(counters);
}

bool crashes_follow_oom_kill(const struct crashes *crashes)
{
    return crashes->oom_kill_at > 0 && clock_steady() - crashes->oom_kill_at < OOM_SECONDS;
}

/* Empty if it cannot be read. */
static struct span read_file(struct arena *arena, const char *path)
{
    struct buffer text = { 0 };
    struct error ignored;
    file_read_all(path, JOB_STATUS_MAX_BYTES, &text, &ignored);
    return arena_take(arena, &text);
}

/* By the word of whoever started it, else of its own last words, else of a shell's exit status. */
static int find_signal(const struct child *child, const json_t *status, struct span noted, struct span dump)
{
    if (noted.len)
        return (int)strtol(noted.ptr, NULL, 10);
    if (child->pid == member_int(status, "pid"))
        return child->fatal_signal;
    if (span_skip(&dump, SPAN("Fatal Python error: ")))
        for (size_t i = 0; i < COUNT_OF(SIGNALS); i++)
            if (SIGNALS[i].words && span_starts_with(dump, span_of(SIGNALS[i].words)))
                return SIGNALS[i].number;
    bool is_alone = member_int(status, "world_size") == 1;
    return is_alone && child->ended && !child->fatal_signal ? child->exit_status - EXIT_BY_SIGNAL : 0;
}

static bool examine(struct arena *arena, const struct crashes *crashes, const struct child *child,
                    const json_t *status, struct crash *crash)
{
    long long pid = member_int(status, "pid");
    if (member_exists(status, "ended") || pid <= 0 || kill((pid_t)pid, 0) == 0 || errno != ESRCH)
        return false;
    crash->dump = read_file(arena, arena_format(arena, "%s/%lld.fault", crashes->folder, pid).ptr);
    long long noted_step = strtoll(span_cut(&crash->dump, '\n').ptr, NULL, 10);
    crash->step = MAX(noted_step, member_int(status, "steps"));
    struct span noted = read_file(arena, arena_format(arena, "%s/%lld.signal", crashes->folder, pid).ptr);
    int number = find_signal(child, status, noted, crash->dump);
    crash->is_out_of_memory = number == SIGKILL && crashes_follow_oom_kill(crashes);
    crash->signal = NULL;
    for (size_t i = 0; i < COUNT_OF(SIGNALS); i++)
        if (SIGNALS[i].number == number)
            crash->signal = &SIGNALS[i];
    return crash->signal && (number != SIGKILL || crash->is_out_of_memory || !child->was_told_to_end);
}

static bool is_installed(struct span file, const json_t *status)
{
    return span_find(file, SPAN("-packages/")) || span_starts_with(file, SPAN("<")) ||
           span_starts_with(file, field_text_of(status, "library"));
}

static json_t *line_of(struct arena *arena, const char *path, long long number)
{
    struct span rest = read_file(arena, path), line = SPAN("");
    while (number-- > 0)
        line = rest.ptr ? span_trim(span_cut(&rest, '\n')) : SPAN("");
    return line.len ? field_new_text(span_take(&line, LONGEST_CODE)) : NULL;
}

/* The lines of the thread that met the signal. If that is a native one, as a collective's is, those of the
 * main thread, which come last. */
static struct span find_thread(struct span dump)
{
    struct span last = { 0 };
    while (dump.ptr) {
        struct span heading = span_cut(&dump, '\n');
        if (span_starts_with(heading, SPAN("Current thread")))
            return dump;
        last = span_starts_with(heading, SPAN("Thread ")) ? dump : last;
    }
    return last;
}

/* Innermost first. Gives the first of the user's own, or NULL. */
static json_t *read_frames(json_t *frames, struct span dump, const json_t *status)
{
    json_t *own = NULL;
    dump = find_thread(dump);
    for (struct span line; dump.ptr && (line = span_trim(span_cut(&dump, '\n'))).len;) {
        if (!span_skip(&line, SPAN("File \"")))
            continue;
        struct span file = span_cut(&line, '"');
        int64_t number;
        if (!span_skip(&line, SPAN(", line ")) || !span_to_int(span_cut(&line, ' '), &number) ||
            !span_skip(&line, SPAN("in ")) || span_find(file, SPAN("/stepscope/pytorch/")))
            continue;
        bool is_first_own = !own && !is_installed(file, status);
        if (!is_first_own && json_array_size(frames) >= MOST_FRAMES)
            continue;
        json_t *frame = json_pack("{so,sI,so}", "file", field_new_text(file), "line", (json_int_t)number,
                                  "function", field_new_text(line));
        json_array_append_new(frames, frame);
        own = is_first_own ? frame : own;
    }
    return own;
}

static void add_place(struct arena *arena, json_t *finding, json_t *frames, json_t *own)
{
    json_t *innermost = json_array_get(frames, 0), *blamed = own ? own : innermost;
    if (!blamed)
        return;
    struct span file = field_text_of(blamed, "file"), relative = file;
    char *folder = getcwd(NULL, 0);
    bool is_below = folder && span_skip(&relative, span_of(folder)) && span_skip(&relative, SPAN("/"));
    free(folder);
    json_object_update_new(finding,
                           json_pack("{so,sO,so*}", "file", field_new_text(is_below ? relative : file),
                                     "line", json_object_get(blamed, "line"), "code",
                                     line_of(arena, file.ptr, member_int(blamed, "line"))));
    if (blamed != innermost)
        json_object_set_new(finding, "related",
                            json_pack("[{sO,sO,ss}]", "file", json_object_get(innermost, "file"), "line",
                                      json_object_get(innermost, "line"), "what", "inside the library"));
}

static bool has_failed_peer(const struct report *report, const json_t *status)
{
    const char *stem;
    json_t *peer;
    if (!member_exists(status, "group"))
        return false;
    json_object_foreach (report->job.statuses, stem, peer)
        if (member_is(peer, "group", member_text(status, "group")) && job_has_first_failure(peer))
            return true;
    return job_has_first_failure(report->job.run);
}

static json_t *describe(struct arena *arena, const struct crash *crash, const struct report *report,
                        const json_t *status)
{
    const struct fatal_signal *signal = crash->signal;
    const char *who = member_int(status, "world_size") > 1
                          ? arena_format(arena, "rank %lld", member_int(status, "rank")).ptr
                          : "the job";
    const char *headline =
        arena_format(arena, "%s has ended %s",
                     crash->is_out_of_memory ? "The out-of-memory killer" : signal->name, who)
            .ptr;
    const char *detail = arena_format(arena, "It got signal %d, %s, %s.", signal->number, signal->name,
                                      crash->step ? arena_format(arena, "after step %lld", crash->step).ptr
                                                  : "before its first step")
                             .ptr;
    json_t *frames = json_array(), *own = read_frames(frames, crash->dump, status);
    json_t *finding = json_pack(
        "{ss,ss,sI,ss,ss,ss++,ss,ss,sb,si,s{ss,sb,sI,sO*,so}}", "kind", "crash", "level",
        member_exists(status, "crash_level") ? member_text(status, "crash_level") : "error", "step",
        (json_int_t)MAX(crash->step, 1), "name", signal->name, "headline", headline, "message", headline,
        ". ", detail, "detail", detail, "advice",
        crash->is_out_of_memory
            ? "Give the job more host memory, or find what grows: the history has the curve `memory`."
            : signal->advice,
        "secondhand", signal->may_follow && !crash->is_out_of_memory && has_failed_peer(report, status),
        "count", 1, "evidence", "signal", signal->name, "out_of_memory", crash->is_out_of_memory, "last_step",
        (json_int_t)crash->step, "host", json_object_get(status, "host"), "stack", frames);
    add_place(arena, memory_or_abort(finding), frames, own);
    return finding;
}

json_t *crashes_find(struct crashes *crashes, const struct report *report, const struct child *child,
                     const char **stem)
{
    if (!child->ended && clock_steady() - crashes->looked_at < LOOK_SECONDS)
        return NULL;
    count_oom_kills(crashes);
    struct arena arena = { 0 };
    struct crash first = { 0 }, crash;
    const char *each;
    json_t *status, *ended = NULL;
    json_object_foreach (report->job.statuses, each, status) {
        if (examine(&arena, crashes, child, status, &crash) &&
            (!first.signal || crash.signal < first.signal)) {
            first = crash;
            *stem = each;
        }
    }
    if (first.signal) {
        ended = json_deep_copy(json_object_get(report->job.statuses, *stem));
        if (!member_is(ended, "crash_level", "off"))
            json_array_append_new(json_object_get(ended, "findings"),
                                  describe(&arena, &first, report, ended));
        json_object_update_new(
            ended, json_pack("{sf,si,si,sI}", "ended", clock_wall(), "signal", first.signal->number, "status",
                             EXIT_BY_SIGNAL + first.signal->number, "steps", (json_int_t)first.step));
    } else {
        crashes->looked_at = clock_steady();
    }
    arena_release(&arena);
    return ended;
}
