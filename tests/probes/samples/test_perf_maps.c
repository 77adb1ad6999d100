/* Perf maps: what their lines give, and which files are believed. The process is this one. */
#include "rig.h"
#include "samples/jit/map_files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define CODE 0x10000

static char path[32];

static int remove_map(void **state)
{
    (void)state;
    unlink(path);
    return 0;
}

static rig open_with_code(void)
{
    rig test = rig_open(KNOWN_LIBRARY);
    rig_map(&test, getpid(), KNOWN_LIBRARY);
    ifp_samples_map(test.samples, getpid(), &(ifp_mapping){CODE, 0x10000, .path = "//anon"});
    return test;
}

static void append(const char *text)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);
    require(fd >= 0 && write(fd, text, strlen(text)) == (ssize_t)strlen(text), "%s", path);
    close(fd);
}

static found look(rig *test, uint64_t offset)
{
    usleep(1100); /* for the file to be looked at again */
    int64_t thread = rig_add(test, getpid(), CODE + offset);
    rig_read(test, true);
    return rig_find(test, thread);
}

static void only_the_harmless_part_of_a_line_is_kept(void **state)
{
    (void)state;
    static const struct {
        const char *text, *name, *file;
        int64_t line;
    } cases[] = {
        {"py::Model.forward:/proc/version", "py::Model.forward", "/proc/version", IFP_UNKNOWN},
        {"py::<module>:<string>", "py::<module>", "", IFP_UNKNOWN},
        {"JS:*get size /proc/version:12:3", "JS:*get size", "/proc/version", 12},
        {"JS:^ file:///proc/version:7:1\r", "JS:^", "/proc/version", 7},
        {"JS:~f https://ann:secret@host/a.js?key=secret:1:1", "JS:~f", "", IFP_UNKNOWN},
        {"JS:~g /no/such/secret.js:1:1", "JS:~g", "", IFP_UNKNOWN},
        {"RegExp:secret", "RegExp", "", IFP_UNKNOWN},
        {"int a.B.c(long[], int)", "int a.B.c(long[], int)", "", IFP_UNKNOWN},
        {"void a.B$$Lambda/0x01.run()", "void a.B$$Lambda", "", IFP_UNKNOWN},
    };
    rig test = open_with_code();
    for (size_t i = 0; i < IFP_COUNT(cases); i++) {
        char line[128];
        snprintf(line, sizeof line, i % 2 ? "0x%zx\t0x10  %s\n" : "%zX 10 %s\n", CODE + 16 * i,
                 cases[i].text);
        append(line);
        found row = look(&test, 16 * i + 15);
        assert_string_equal(row.module->path, "[jit]");
        assert_string_equal(row.function->name, cases[i].name);
        assert_string_equal(row.function->file ? row.function->file : "", cases[i].file);
        assert_int_equal(row.function->line, cases[i].line);
    }
    assert_string_equal(look(&test, 16 * IFP_COUNT(cases)).module->path, "[anonymous]");
    rig_close(&test);
}

static void the_map_is_followed_as_it_changes(void **state)
{
    (void)state;
    rig test = open_with_code();
    assert_null(look(&test, 0).function->name);
    append("rubbish\n10000 100 first\n10200 10 sec");
    int64_t first = look(&test, 0).function->id;
    assert_null(look(&test, 0x200).function->name);
    append("ond\n10080 10 third\n10300 10 first\n");
    assert_string_equal(look(&test, 0x200).function->name, "second");
    assert_string_equal(look(&test, 0x80).function->name, "third");
    assert_null(look(&test, 0).function->name);
    assert_int_equal(look(&test, 0x300).function->id, first);

    assert_int_equal(truncate(path, 0), 0);
    append("10000 10 afresh\n");
    assert_null(look(&test, 0x200).function->name);
    assert_string_equal(look(&test, 0).function->name, "afresh");
    assert_int_equal(truncate(path, PERF_MAP_MAX_BYTES + 1), 0);
    assert_contains(look(&test, 0).module->note, "too large");
    rig_close(&test);
}

static void callers_are_followed_through_runtimes_that_keep_frames(void **state)
{
    (void)state;
    rig test = open_with_code();
    append("10000 10 JS:*leaf\n10010 10 py::middle:x.py\n10020 10 kernel\n10030 10 JS:*beyond\n");
    const uint64_t stack[] = {CODE, CODE + 0x20, CODE + 0x28, CODE + 0x38};
    ifp_samples_add(test.samples,
                    &(ifp_sample){getpid(), test.threads++, SAMPLE_NS, false, stack, 4});
    rig_read(&test, true);
    assert_string_equal(rig_find(&test, 0).callers, "py::middle kernel ");
    rig_close(&test);
}

static void assert_refused(const char *reason)
{
    rig test = open_with_code();
    found row = look(&test, 0);
    assert_null(row.function->name);
    assert_contains(row.module->note, reason);
    rig_close(&test);
    unlink(path);
}

static void a_file_that_may_be_anothers_is_not_read(void **state)
{
    (void)state;
    append("10000 10 stale\n");
    const struct timespec long_ago[] = {{.tv_sec = 1e9}, {.tv_sec = 1e9}};
    assert_int_equal(utimensat(AT_FDCWD, path, long_ago, 0), 0);
    assert_refused("older than its process");
    assert_int_equal(symlink(test_write_text("linked", "10000 10 linked\n"), path), 0);
    assert_refused("a link");
    assert_int_equal(mkfifo(path, 0600), 0);
    assert_refused("no plain file");
    append("10000 10 planted\n");
    if (chown(path, getuid() + 1, (gid_t)-1) == 0) /* only root can */
        assert_refused("another user");
}

static void a_map_past_its_room_names_nothing(void **state)
{
    (void)state;
    size_t room = 3;
    ifp_perf_map map = {.fd = memfd_create("map", MFD_CLOEXEC), .room = &room};
    dprintf(map.fd, "10 10 %0200000d 50 10 tail\n", 0);
    for (int i = 0; i < 1000; i++)
        dprintf(map.fd, "20 10 again\n");
    ifp_perf_map_update(&map);
    assert_true(ifp_perf_map_find(&map, 0x10) && !ifp_perf_map_find(&map, 0x50) && room == 1);
    dprintf(map.fd, "30 10 last\n40 10 past\n");
    ifp_perf_map_update(&map);
    assert_true(map.is_full && !ifp_perf_map_find(&map, 0x10) && room == 3);
    close(map.fd);
}

int main(void)
{
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    remove_map(NULL);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(only_the_harmless_part_of_a_line_is_kept, remove_map),
        cmocka_unit_test_teardown(the_map_is_followed_as_it_changes, remove_map),
        cmocka_unit_test_teardown(callers_are_followed_through_runtimes_that_keep_frames,
                                  remove_map),
        cmocka_unit_test_teardown(a_file_that_may_be_anothers_is_not_read, remove_map),
        cmocka_unit_test(a_map_past_its_room_names_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
