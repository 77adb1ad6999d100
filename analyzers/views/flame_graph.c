#include "views/views.h"

void ifp_add_flame_graph(const ifp_facts *facts, ifp_layout *layout)
{
    (void)facts;
    (void)layout;
}
