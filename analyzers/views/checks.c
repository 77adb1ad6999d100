#include "views/views.h"

void ifp_add_checks(const ifp_facts *facts, ifp_layout *layout)
{
    (void)facts;
    (void)layout;
}
