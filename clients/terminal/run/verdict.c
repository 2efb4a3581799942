#include "clients/terminal/run/verdict.h"

#include "base/options.h"
#include "clients/terminal/member.h"

/* Of all the processes together. */
struct account {
    json_t *remarks; /* as keys, since ranks make the same ones */
    const char *gap; /* why a process was not watched, or NULL */
    bool has_begun, is_in_doubt, is_edited;
};

static struct account take_account(json_t *statuses)
{
    struct account account = { json_object() };
    const char *stem;
    json_t *status;
    json_object_foreach (statuses, stem, status) {
        const json_t *told = json_object_get(status, "reproduction");
        MEMBER_FOREACH (remark, told, "remarks")
            json_object_set_new(account.remarks, member_as_text(remark), json_true());
        if (member_exists(status, "gap"))
            account.gap = member_text(status, "gap");
        account.has_begun |= member_is_true(told, "has_begun");
        account.is_edited |= member_is_true(told, "is_edited");
        /* A rank that did not come to the step's end may be the one with the fault. */
        account.is_in_doubt |=
            told ? member_is_true(told, "is_in_doubt") : member_int(status, "world_size") > 1;
    }
    return account;
}

static bool is_nonfinite(const json_t *fault)
{
    return member_is(fault, "kind", "nan") || member_is(fault, "kind", "inf");
}

static bool is_same_fault(const json_t *fault, const json_t *finding)
{
    if (is_nonfinite(fault))
        return is_nonfinite(finding);
    return member_is(finding, "kind", "exception") &&
           member_is(json_object_get(finding, "evidence"), "type", member_text(fault, "type"));
}

/* The saved fault if it is among them, and else the first. */
static const json_t *find_error(const json_t *findings, const json_t *fault)
{
    const json_t *first = NULL;
    ITEMS_FOREACH (finding, findings) {
        if (member_is(finding, "level", "error") && is_same_fault(fault, finding))
            return finding;
        if (member_is(finding, "level", "error") && !first)
            first = finding;
    }
    return first;
}

static bool was_kept_from_weights(const json_t *findings)
{
    ITEMS_FOREACH (finding, findings)
        if (is_nonfinite(finding))
            return true;
    return false;
}

static int cannot_tell(struct buffer *out, const char *why, const char *more)
{
    text_styled(out, STYLE_NOTABLE, "Cannot tell whether the fault is still there: ");
    text_add(out, "%s%s.\n", why, more);
    return EXIT_FAILED;
}

static int conclude(struct buffer *out, const struct account *account, const json_t *saved,
                    const json_t *outcome, bool is_same_command)
{
    const json_t *findings = json_object_get(outcome, "findings"), *fault = json_object_get(saved, "fault");
    const json_t *error = find_error(findings, fault);
    long long step = member_int(saved, "step");
    if (account->gap)
        return cannot_tell(out, "the step was not watched, since ", account->gap);
    if (!account->has_begun)
        return cannot_tell(out, "the command did not come to a step like the saved one", "");
    if (error && is_same_fault(fault, error)) {
        text_styled(out, STYLE_BAD, "The fault of step %lld is still there.\n", step);
        return EXIT_FOUND;
    }
    if (error && is_nonfinite(error)) {
        text_styled(out, STYLE_BAD, "Step %lld no longer raises, but it has another error.\n", step);
        return EXIT_FOUND;
    }
    if (error)
        return cannot_tell(out, "the step ended with another error, ", member_text(error, "headline"));
    if (account->is_in_doubt)
        return cannot_tell(out, "it did not recur, but this was not quite the saved step", "");
    text_styled(out, STYLE_GOOD, "The fault of step %lld is gone%s.\n", step,
                was_kept_from_weights(findings) ? ": the job now keeps it from the weights" : "");
    if (is_same_command && !account->is_edited)
        text_add(out,
                 "But neither the command nor its Python files have changed. Unless you changed something "
                 "else,\nthe fault depends on what is not saved, such as a branch on the step's number.\n");
    return EXIT_FINE;
}

int verdict_describe(struct buffer *out, const json_t *saved, const json_t *outcome, bool is_same_command)
{
    struct account account = take_account(json_object_get(outcome, "statuses"));
    const char *remark;
    json_t *ignored;
    json_object_foreach (account.remarks, remark, ignored)
        text_add(out, "%s\n", remark);
    int status = conclude(out, &account, saved, outcome, is_same_command);
    json_decref(account.remarks);
    return status;
}
