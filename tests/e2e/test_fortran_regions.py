"""The Fortran module for regions, as it is installed."""
import shutil
import signal
import subprocess
import unittest

import support

STRICT = ["-std=f2003", "-Wall", "-Wextra", "-pedantic", "-Werror", "-fcheck=bounds"]
LIBRARY = support.STAGE / support.LIBDIR
LINK = [f"-L{LIBRARY}", f"-Wl,-rpath,{LIBRARY}", "-lperfloom"]


@unittest.skipUnless(shutil.which("gfortran"), "needs gfortran")
class Module(support.Case):
    def build(self, declarations, body, *flags):
        prefix = self.dir / "prefix"
        subprocess.run(["cmake", "--install", support.BUILD, "--prefix", prefix], check=True,
                       stdout=subprocess.DEVNULL)
        (self.dir / "user.f90").write_text(f"use perfloom\nimplicit none\n{declarations}\n{body}\nend\n")
        self.execute("gfortran", *STRICT, *flags, prefix / "include" / "perfloom.f90", "user.f90", *LINK)

    def calls(self):
        return {row["path"]: row["calls"] for row in self.rows("region")}

    def test_names_lose_their_trailing_blanks_and_nothing_else(self):
        self.build("character(40) :: padded = 'solve'\ncharacter(3000) :: long\ninteger :: i, stat", """
            call perfloom_region_begin('step')
            do i = 1, 3
              call perfloom_region_begin(padded)
              call perfloom_region_end('solve', stat)
              if (stat /= 0) stop 1
            end do
            call perfloom_region_begin(padded(1:3))
            call perfloom_region_end()
            call perfloom_region_begin('two words  ')
            call perfloom_region_end(stat=stat)
            long = repeat('x', 2000)
            call perfloom_region_begin(long)
            call perfloom_region_end(long, stat)
            if (stat /= 0 .or. perfloom_regions_empty()) stop 2
            call perfloom_region_end('step')
            if (.not. perfloom_regions_empty()) stop 3""")
        self.stat("./a.out")
        self.assertEqual(self.calls(), {"step": 1, "step/solve": 3, "step/sol": 1, "step/two words": 1,
                                        "step/" + "x" * 1024: 1})

    def test_a_wrong_end_gives_a_status_and_a_message_and_a_crash_shows_the_stack(self):
        self.build("integer :: stat", """
            call perfloom_region_begin('first')
            call perfloom_region_end('other', stat)
            print '(i0, 1x, a)', stat, perfloom_last_error()
            flush(6)
            call perfloom_regions_dump()
            call perfloom_region_clear()
            call perfloom_dump_on_crash()
            call perfloom_region_begin('second')
            call abort()""", "-fall-intrinsics", "-fdefault-integer-8", "-fno-backtrace")
        result = self.execute("./a.out", status=-signal.SIGABRT)
        self.assertRegex(result.stdout, r"^-22 .*other.*\S\n$")
        self.assertRegex(result.stderr, "(?s)first.*second")
        self.assertEqual(result.stderr.count("first"), 1)

    def test_threads_may_mark_with_a_module_that_was_compiled_without_openmp(self):
        self.build("", "", "-fno-automatic", "-O2", "-c", "-Wno-error")
        (self.dir / "team.f90").write_text("""use perfloom
            character(8) :: name
            !$omp parallel do num_threads(4) private(name) schedule(static, 1)
            do i = 0, 399999
              name = repeat(achar(iachar('a') + mod(i, 4)), 1 + mod(i, 4))
              call perfloom_region_begin(name)
              call perfloom_region_end(name)
            end do
            end""")
        self.execute("gfortran", "-fopenmp", "team.f90", "perfloom.o", *LINK)
        self.stat("./a.out")
        self.assertEqual(self.calls(), dict.fromkeys(("a", "bb", "ccc", "dddd"), 100000))
