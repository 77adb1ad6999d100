#include "views/views.h"

void ifp_add_slow_passes(const ifp_facts *facts, ifp_layout *layout)
{
    (void)facts;
    (void)layout;
}
