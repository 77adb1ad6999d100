"""`tune` and `scale` vary threads, which a run on a GPU does not have."""

from harness import TINY, Case, main


class Sweeps(Case):
    def test_a_gpu_is_refused_with_the_reason(self):
        for command in ("tune", "scale"):
            for option in (("--device", "cuda"), ("-dev", "CUDA0"), ("-ngl", "99")):
                self.assert_refused((command, "-m", TINY, *option), "no threads to vary")

    def test_the_cpu_may_be_named(self):
        self.inferprof("tune", "--plan", "--device", "cpu", "-ngl", "0")

    def test_another_program_keeps_its_options(self):
        words = ("-t", "1", "-r", "1", "--metric", r"layers (\d+)", "--rate", "0", "--no-html")
        script = 'test "$0" = -ngl && echo layers "$1"'
        self.inferprof("scale", *words, "--", "sh", "-c", script, "-ngl", "99")


if __name__ == "__main__":
    main()
