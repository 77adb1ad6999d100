#include "views/views.h"

void ifp_add_history(const ifp_facts *facts, ifp_layout *layout)
{
    (void)facts;
    (void)layout;
}
