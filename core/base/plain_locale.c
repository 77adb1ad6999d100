#include <inferprof/plain_locale.h>

ifp_status ifp_plain_locale_enter(locale_t *callers, ifp_error *err)
{
    locale_t plain = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    if (!plain && !(plain = newlocale(LC_ALL_MASK, "C", (locale_t)0)))
        return ifp_fail_memory(err);
    *callers = uselocale(plain);
    return IFP_OK;
}

void ifp_plain_locale_leave(locale_t callers)
{
    freelocale(uselocale(callers));
}
