#include "views/views.h"

void ifp_add_request_chart(const ifp_facts *facts, ifp_layout *layout)
{
    (void)facts;
    (void)layout;
}
