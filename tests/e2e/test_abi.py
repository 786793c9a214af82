"""The library and its header against the baseline of what has been promised."""
import re

import support

BASELINE = (support.SOURCE / "tests/fixtures/abi.c").read_text()
HEADER = (support.SOURCE / "include/perfloom.h").read_text()
LIBRARIES = support.STAGE / support.LIBDIR


class Baseline(support.Case):
    def build(self, header=HEADER, baseline=BASELINE, status=0):
        (self.dir / "perfloom.h").write_text(header)
        (self.dir / "abi.c").write_text(baseline)
        return self.execute("cc", "-I.", "abi.c", LIBRARIES / "libperfloom.so.0", f"-Wl,-rpath,{LIBRARIES}",
                            status=status).stderr

    def test_it_builds_and_runs(self):
        self.build()
        self.execute("./a.out")
        self.assertIn("[libperfloom.so.0]", self.execute("readelf", "-d", "a.out").stdout)

    def test_it_holds_every_public_name(self):
        symbols = self.execute("nm", "-D", "--defined-only", LIBRARIES / "libperfloom.so.0").stdout
        self.assertCountEqual(re.findall(r" (perfloom_\w+)@@PERFLOOM_(\S+)", symbols),
                              [found[::-1] for found in re.findall(r"^FUNCTION\((\S+), [^,]+, (\w+)", BASELINE, re.M)])
        constants = set(re.findall(r"^(?:#define |\t)(PERFLOOM_(?!VERSION)\w+)[ ,]", HEADER, re.M))
        self.assertEqual(constants, set(re.findall(r"^CONSTANT\((\w+)", BASELINE, re.M)))

    def test_it_notices_a_change_and_allows_an_addition(self):
        for old, new, culprit in (("\tint32_t id;", "\tint64_t id;", "perfloom_set_options.id"),
                                  ("\tuint64_t key;", "\tuint64_t key, more;", "perfloom_site"),
                                  ("\tPERFLOOM_EXACT,", "\tPERFLOOM_NEW, PERFLOOM_EXACT,", "PERFLOOM_EXACT"),
                                  ("dump(int fd)", "dump(long fd)", "perfloom_regions_dump")):
            self.assertIn(culprit, self.build(header=HEADER.replace(old, new), status=1))
        self.assertIn("PERFLOOM_0.0", self.build(baseline=BASELINE.replace("(0.1,", "(0.0,"), status=1))
        self.build(header=HEADER.replace("\tuint64_t flags;", "\tuint64_t flags, more;"))
