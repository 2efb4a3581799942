#include "streams/profiler/vocabulary.h"

#include "base/memory.h"

static const struct {
    struct span category;
    enum trace_role role;
} roles[] = {
#define ROW(category, role)                      \
    {                                            \
        { category, sizeof(category) - 1 }, role \
    }
    ROW("cpu_op", ROLE_OPERATOR),
    ROW("python_function", ROLE_PYTHON),
    ROW("user_annotation", ROLE_OPERATOR),
    ROW("kernel", ROLE_KERNEL),
    ROW("gpu_memcpy", ROLE_KERNEL),
    ROW("gpu_memset", ROLE_KERNEL),
    ROW("mtia_ccp_events", ROLE_KERNEL),
    /* Until 2022. */
    ROW("Operator", ROLE_OPERATOR),
    ROW("Runtime", ROLE_RUNTIME),
    ROW("Kernel", ROLE_KERNEL),
    ROW("Memcpy", ROLE_KERNEL),
    ROW("Memset", ROLE_KERNEL),
#undef ROW
};

#define LIGHTNING "[pl][profile]"

static const struct {
    enum trace_role role;
    const char *prefix, *suffix;
    enum trace_meaning meaning;
    bool is_range;
} meanings[] = {
    { ROLE_OPERATOR, "ProfilerStep#", "", MEANS_STEP, true },
    { ROLE_OPERATOR, "ProfilerStep*", "", MEANS_NOTHING, true },
    { ROLE_OPERATOR, "enumerate(DataLoader)", "", MEANS_INPUT, true },
    { ROLE_OPERATOR, "enumerate(DataPipe)", "", MEANS_INPUT, true },
    { ROLE_OPERATOR, "Optimizer.step", "", MEANS_UPDATE, true },
    { ROLE_OPERATOR, "autograd::engine::evaluate_function", "", MEANS_BACKWARD },
    { ROLE_OPERATOR, "torch::autograd::AccumulateGrad", "", MEANS_BACKWARD },
    { ROLE_OPERATOR, "torch.distributed.ddp.reducer::", "", MEANS_BACKWARD },
    { ROLE_OPERATOR, LIGHTNING, "_dataloader_next", MEANS_INPUT, true },
    { ROLE_OPERATOR, LIGHTNING, ".training_step", MEANS_FORWARD, true },
    { ROLE_OPERATOR, LIGHTNING, ".on_before_optimizer_step", MEANS_BEFORE_UPDATE, true },
    { ROLE_OPERATOR, LIGHTNING, ".on_train_batch_end", MEANS_AFTER_UPDATE, true },
    { ROLE_OPERATOR, "stepscope: watching", "", MEANS_WATCHING, true },
    { ROLE_OPERATOR, "gloo:", "", MEANS_COMMUNICATION, true },
    { ROLE_OPERATOR, "mpi:", "", MEANS_COMMUNICATION, true },
    { ROLE_KERNEL, "nccl", "", MEANS_COMMUNICATION },
    { ROLE_KERNEL, "rccl", "", MEANS_COMMUNICATION },
    { ROLE_OPERATOR, "aten::_local_scalar_dense", "", MEANS_SYNC },
    { ROLE_OPERATOR, "aten::_fused_ada", "", MEANS_FUSED_UPDATE },
    { ROLE_OPERATOR, "aten::_fused_sgd", "", MEANS_FUSED_UPDATE },
};

enum trace_role vocabulary_role(struct span category, struct span process, struct span name)
{
    if (!category.len)
        return span_is(process, "CUDA functions") ? ROLE_KERNEL : ROLE_OPERATOR;
    /* MTIA lists a stream's waiting among its work. */
    if (span_is(name, "event_wait") && span_is(category, "mtia_ccp_events"))
        return ROLE_OTHER;
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        if (span_equal(category, roles[i].category))
            return roles[i].role;
    /* Each accelerator has its own: cuda_runtime, xpu_driver, mtia_runtime and so on. */
    bool is_runtime = span_ends_with(category, SPAN("_runtime")) || span_ends_with(category, SPAN("_driver"));
    return is_runtime ? ROLE_RUNTIME : ROLE_OTHER;
}

struct vocabulary_entry vocabulary_look_up(enum trace_role role, struct span category, struct span name)
{
    struct vocabulary_entry entry = { role };
    if (role == ROLE_OPERATOR) {
        /* Before ranges had a category of their own, only a namespace told operators from them. */
        entry.range = span_is(category, "user_annotation") ||
                      (!span_is(category, "cpu_op") && !span_find(name, SPAN("::")));
        entry.aten = span_starts_with(name, SPAN("aten::"));
    }
    for (size_t i = 0; i < COUNT_OF(meanings); i++) {
        if (meanings[i].role == role && span_starts_with(name, span_of(meanings[i].prefix)) &&
            span_ends_with(name, span_of(meanings[i].suffix))) {
            entry.meaning = meanings[i].meaning;
            entry.range = meanings[i].is_range;
        }
    }
    return entry;
}

bool vocabulary_is_users_place(struct span place)
{
    /* Recent releases cut the folders of sys.path from a file's name, so installed packages look like the
     * user's own, and only those that wrap every operator can be told apart. */
    static const char *const starts[] = { "torch/",    "stepscope/", "contextlib.py",
                                          "<built-in", "<frozen",    "nn.Module:" };
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (span_starts_with(place, span_of(starts[i])))
            return false;
    return place.len && !span_find(place, SPAN("-packages/")) && !span_find(place, SPAN("/torchinductor_"));
}
