#include "streams/debugger/findings.h"

static bool comes_after(const struct finding *a, const struct finding *b)
{
    return a->is_secondhand != b->is_secondhand ? a->is_secondhand : a->step > b->step;
}

bool findings_add(struct findings *findings, struct finding finding)
{
    if (findings->list.count == FINDINGS_MAX)
        return false;
    struct span *texts[] = { &finding.kind,     &finding.name, &finding.file,  &finding.message,
                             &finding.headline, &finding.code, &finding.detail };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = arena_copy(&findings->texts, span_take(texts[i], FINDING_MAX_TEXT));

    struct finding *place = VECTOR_ADD(&findings->list);
    for (; place > findings->list.items && comes_after(&place[-1], &finding); place--)
        place[0] = place[-1];
    *place = finding;
    return true;
}

void findings_clear(struct findings *findings)
{
    VECTOR_FREE(&findings->list);
    arena_release(&findings->texts);
}
