/* Which NUMA node each member of a team gets, and which share. */
#include "homes.h"
#include "roster.h"
#include "support.h"

#define MEMBERS 12

static ifp_topology *topology; /* CPUs 0-7, 8-15 and 16-23, in pairs of siblings */

static ifp_cpuset set_of(const char *list)
{
    ifp_cpuset set;
    assert_ok(ifp_cpuset_parse(list, &set, &test_error));
    return set;
}

static void assert_homes(const char *allowed, int first_cpu, const char *expected)
{
    ifp_cpuset cpus = set_of(allowed);
    int nodes[MEMBERS];
    char found[MEMBERS + 1] = "";
    ifp_choose_homes(topology, &cpus, first_cpu, (unsigned)strlen(expected), nodes);
    for (size_t i = 0; expected[i]; i++)
        found[i] = (char)('0' + nodes[i]);
    assert_string_equal(found, expected);
}

static void members_are_spread_as_the_allowed_cores_are(void **state)
{
    (void)state;
    assert_ok(ifp_topology_from_synthetic("pack:3 numa:1 core:4 pu:2", &topology, &test_error));
    assert_homes("0-23", 0, "012012012012");
    assert_homes("0-23", 17, "2012");
    assert_homes("8-15", 0, "111");
    assert_homes("0-9", 0, "00001000010"); /* cores first, then their siblings */
    assert_homes("0-3,8,10,12,14", 0, "01110100");

    ifp_cpuset within = set_of("9,15"), across = set_of("7-8"), unknown = set_of("99");
    assert_int_equal(ifp_home_of(topology, &within), 1);
    assert_int_equal(ifp_home_of(topology, &across), -1);
    assert_int_equal(ifp_home_of(topology, &unknown), -1);
    ifp_topology_free(topology);
}

static void a_node_has_consecutive_shares_at_every_size(void **state)
{
    (void)state;
    static const int nodes[] = {5, 2, 5, 2, 5, 7};
    static ifp_roster roster;
    ifp_roster_make(&roster, 6, 6, nodes);
    assert_memory_equal(roster.starts, ((uint16_t[]){0, 3, 5, 6}), 4 * sizeof(uint16_t));
    assert_memory_equal(roster.owners, ((uint16_t[]){0, 2, 4, 1, 3, 5}), 6 * sizeof(uint16_t));
    assert_memory_equal(roster.shares, ((uint16_t[]){0, 3, 1, 4, 2, 5}), 6 * sizeof(uint16_t));
    ifp_roster_make(&roster, 6, 2, nodes); /* node 7 would be empty at the smaller size */
    assert_int_equal(roster.groups, 2);
    assert_memory_equal(roster.starts, ((uint16_t[]){0, 3, 6}), 3 * sizeof(uint16_t));

    int distinct[100];
    for (int i = 0; i < 100; i++)
        distinct[i] = i;
    ifp_roster_make(&roster, 100, 100, distinct);
    assert_int_equal(roster.groups, IFP_MAX_GROUPS);
    assert_int_equal(roster.starts[IFP_MAX_GROUPS], 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(members_are_spread_as_the_allowed_cores_are),
        cmocka_unit_test(a_node_has_consecutive_shares_at_every_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
