/* Pairs the operators and parameters of two dumps' ranks, though the program was edited in between.
 *
 * The number that ends an operator's name counts through the step, so one added operator changes all later
 * names. Operators are paired by their type, scope, source code and data flow instead. Where those leave a
 * choice, equal statistics decide. */
#pragma once

#include "streams/dumps/listing.h"

struct alignment;

/* Of two complete listings, which must last until it is done. Their dumps must outlive its use. */
struct alignment *alignment_new(const struct listing *a, const struct listing *b);
enum outcome alignment_step(struct alignment *alignment);
void alignment_free(struct alignment *alignment); /* accepts NULL */

/* The rest is for one that is done. It serves for the ranks' other steps too. `side` is that of `node`. */

/* False if the graphs are the same, or one is missing. Everything is then paired by name. */
bool alignment_found_edit(const struct alignment *alignment);

/* What stands for it in the other side's listing, or NULL. */
const struct dumped_tensor *alignment_find_partner(const struct alignment *alignment, int side,
                                                   const struct dumped_tensor *tensor,
                                                   const struct listing *other);

/* Whether the other side's graphs have nothing that stands for it. */
bool alignment_is_alone(const struct alignment *alignment, int side, const struct dumped_node *node);

/* Such a node is autograd's own, so one that is alone is no edit. */
bool alignment_is_gradient_sum(const struct alignment *alignment, int side, const struct dumped_node *node);

/* Why a pair may differ though the programs compute the same. */
enum alignment_doubt {
    DOUBT_NONE,
    DOUBT_PASSIVE,   /* both only pass on or add up what they get, wherever the edit has put them */
    DOUBT_STRANGERS, /* their code differs, and nothing that reads them does: they are two operators */
    DOUBT_LAYOUT,    /* autograd may compute a result transposed, if an edit changes its operands' strides */
};

enum alignment_doubt alignment_doubt_of(const struct alignment *alignment,
                                        const struct dumped_node *node); /* of A */

/* The name of an input that is alone, and that does not merely pass a value on. Empty if there is none. */
struct span alignment_find_lone_input(const struct alignment *alignment, int side,
                                      const struct dumped_node *node);
