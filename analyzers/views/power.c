#include "views/views.h"

void ifp_add_power(const ifp_facts *facts, ifp_layout *layout)
{
    (void)facts;
    (void)layout;
}
