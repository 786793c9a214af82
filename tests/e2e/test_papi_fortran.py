"""Fortran programs build against our include files, and their calls arrive intact."""
import json
import re
import shutil
import unittest

import support
from papi_peers import DEBIAN, ROOT

# Valid in both fixed and free form.
COUNT = """      program count
      implicit none
{include}
      integer check, set, n, events(2)
      integer*8 values(2), start, now
      check = PAPI_VER_CURRENT
      call PAPIF_library_init(check)
      if (check .ne. PAPI_VER_CURRENT) stop 1
      set = PAPI_NULL
      call PAPIF_create_eventset(set, check)
      call PAPIF_add_named_event(set, 'perf::TASK-CLOCK   ', check)
      if (check .ne. PAPI_OK) stop 2
      call PAPIF_start(set, check)
      call PAPIF_get_virt_usec(start)
   10 call PAPIF_get_virt_usec(now)
      if (now .lt. start + 20000) goto 10
      call PAPIF_stop(set, values, check)
      if (check .ne. PAPI_OK) stop 3
      call PAPIF_stop(set, values, check)
      if (check .ne. PAPI_ENOTRUN) stop 4
      n = 2
      call PAPIF_list_events(set, events, n, check)
      print *, values(1), n, PAPI_L1_DCM
      end
"""


@unittest.skipUnless(shutil.which("gfortran"), "needs gfortran")
class Programs(support.Case):
    def run_source(self, name, text, *flags, env={}):
        (self.dir / name).write_text(text)
        self.execute("gfortran", "-Werror=line-truncation", *flags, f"-I{ROOT}/include", name, f"-L{ROOT}/lib",
                     "-lpapi")
        return self.execute("./a.out", env={"LD_LIBRARY_PATH": str(ROOT / "lib"), **env})

    def run_body(self, declarations, body, **options):
        return self.run_source("body.f90", "\n".join([
            "implicit none", "include 'f90papi.h'", "integer :: check = PAPI_VER_CURRENT", declarations,
            "call PAPIF_library_init(check)", body, "end\n"]), **options)

    def check_count(self, name, include, *flags):
        ns, events, least = map(int, self.run_source(name, COUNT.format(include=include), *flags).stdout.split())
        self.assertGreater(ns, 10 * support.MS)
        self.assertEqual((events, least), (1, -2**31))

    def test_each_include_file_in_each_form(self):
        for include in ('#include "fpapi.h"', "      include 'f77papi.h'", "      include 'f90papi.h'"):
            for name in ("fixed.F", "free.F90"):
                with self.subTest(include=include, name=name):
                    self.check_count(name, include)

    def test_other_manglings(self):
        for flag in ("-fno-underscoring", "-fsecond-underscore"):
            self.check_count("fixed.f", "      include 'f77papi.h'", flag)

    def test_strings_are_padded_and_cut(self):
        result = self.run_body("character(14) :: long\ncharacter(6) :: short(2) = 'intact'\ninteger :: event", """
            call PAPIF_event_code_to_name(PAPI_TOT_CYC, long, check)
            call PAPIF_event_code_to_name(PAPI_TOT_CYC, short(1), check)
            call PAPIF_event_name_to_code(long, event, check)
            if (event /= PAPI_TOT_CYC) stop 1
            call PAPIF_event_name_to_code(long(1:11), event, check)
            if (check == PAPI_OK) stop 2
            call PAPIF_perror('prefix   ')
            print '(3(a,"|"))', long, short""")
        self.assertEqual(result.stdout, "PAPI_TOT_CYC  |PAPI_T|intact|\n")
        self.assertRegex(result.stderr, r"(?m)^prefix: \w")

    def test_calls_with_several_strings(self):
        lines = self.run_body("character(200) :: a\ncharacter(100) :: b, c, d\ninteger :: n, i(5)\n"
                              "integer(8) :: at(6)\nreal :: r(2)", """
            call PAPIF_get_event_info(PAPI_TOT_CYC, a, b, c, n, d, i(1), check)
            print '(a)', trim(a)
            call PAPIF_get_exe_info(a, b, at(1), at(2), at(3), at(4), at(5), at(6), check)
            if (check /= PAPI_OK .or. at(2) <= at(1)) stop 1
            print '(a)', trim(a), trim(b)
            call PAPIF_get_hardware_info(i(1), i(2), i(3), i(4), a, i(5), b, r(1), r(2))
            if (i(3) < 1 .or. len_trim(a) == 0) stop 2
            call PAPIF_get_preload(a, check)
            print '(a)', trim(a)
            call PAPIF_enum_dev_type(PAPI_DEV_TYPE_ENUM__CPU, n, check)
            call PAPIF_get_dev_type_attr(n, PAPI_DEV_TYPE_ATTR__CHAR_NAME, i(1), b, check)
            if (check /= PAPI_OK .or. len_trim(b) == 0) stop 3
            call PAPIF_get_dev_attr(n, 0, PAPI_DEV_ATTR__CPU_UINT_THREAD_COUNT, i(1), b, check)
            if (check /= PAPI_OK .or. i(1) < 1) stop 4""").stdout.splitlines()
        self.assertEqual(lines, ["PAPI_TOT_CYC", str(self.dir / "a.out"), "a.out", "LD_PRELOAD"])

    def test_options(self):
        self.run_body("integer :: set = PAPI_NULL, value\ninteger(8) :: memory(PAPIF_DMEM_MAXVAL)", """
            call PAPIF_set_inherit(PAPI_INHERIT_ALL, check)
            call PAPIF_create_eventset(set, check)
            if (check /= PAPI_OK) stop 1
            call PAPIF_set_event_domain(set, PAPI_DOM_USER, check)
            call PAPIF_get_domain(set, value, PAPI_DOMAIN, check)
            if (check /= PAPI_OK .or. value /= PAPI_DOM_USER) stop 2
            call PAPIF_get_granularity(set, value, PAPI_DEFGRN, check)
            if (check /= PAPI_OK .or. value /= PAPI_GRN_THR) stop 3
            call PAPIF_get_granularity(set, value, PAPI_DOMAIN, check)
            if (check /= PAPI_EINVAL) stop 4
            call PAPIF_get_dmem_info(memory, check)
            if (check /= PAPI_OK .or. memory(PAPIF_DMEM_RESIDENT) < 1) stop 5""")

    def test_a_long_region_name_arrives_whole(self):
        self.run_body("character(300) :: name = repeat('x', 200)", """
            call PAPIF_hl_region_begin(name, check)
            call PAPIF_hl_region_end(trim(name), check)
            if (check /= PAPI_OK) stop 1""", env={"PAPI_EVENTS": "perf::TASK-CLOCK"})
        [report] = self.dir.glob("papi_hl_output/*.json")
        self.assertIn('"' + "x" * 200 + '"', json.dumps(json.loads(report.read_text())))


class Constants(unittest.TestCase):
    def test_every_constant_of_debian_is_there(self):
        def read(folder):
            pairs = re.findall(r"^#define (\w+) +(.*)", (folder / "fpapi.h").read_text(), re.M)
            return {name: re.sub(r"[ ()]", "", value) for name, value in pairs}

        theirs, ours = read(DEBIAN.require().include), read(ROOT / "include")
        self.assertGreater(len(theirs), 200)
        self.assertEqual(theirs.keys() - ours.keys(), set())
        changed_in_7_2 = re.compile("PAPI_(VER_CURRENT|VERSION|NUM_ERRORS|PRESET_(ENUM|BIT)_.*|NTV_ENUM_.*)$")
        self.assertEqual({name: (value, ours[name]) for name, value in theirs.items()
                          if value != ours[name] and not changed_in_7_2.match(name)}, {})
