#include "clients/terminal/debug/libedit.h"

#include <dlfcn.h>

struct libedit libedit;

#ifdef LIBEDIT_IS_LINKED

bool libedit_load(struct error *err)
{
    (void)err;
#define TAKE(name) libedit.name = name;
    LIBEDIT_FUNCTIONS(TAKE)
#undef TAKE
    return true;
}

#else

bool libedit_load(struct error *err)
{
    void *library = dlopen("libedit.so.2", RTLD_NOW); /* Debian's name for it */
    if (!library)
        library = dlopen("libedit.so.0", RTLD_NOW);
    bool ok = library;
#define FIND(name) ok = ok && (libedit.name = (__typeof__(libedit.name))dlsym(library, #name));
    LIBEDIT_FUNCTIONS(FIND)
#undef FIND
    return ok || error_set(err, &NO_SUCH_PATH, "the prompt needs libedit, though -c does not: %s", dlerror());
}

#endif
