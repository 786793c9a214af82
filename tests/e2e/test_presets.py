"""The tables of presets, against the vendors' lists in perf, against PAPI's table, and against arithmetic."""
import collections
import csv
import ctypes
import functools
import operator
import os
import re
import shutil
from typing import NamedTuple
from unittest import mock

import support
from papi_peers import CONDA

ZEN1, ZEN2, ZEN3, ZEN4, ZEN5 = ZENS = ("amd64_fam17h_zen1", "amd64_fam17h_zen2", "amd64_fam19h_zen3",
                                       "amd64_fam19h_zen4", "amd64_fam1ah_zen5")
INTELS = ("hsw_ep", "bdw_ep", "skl", "skx", "icx", "spr", "gnr", "adl_glc")
ARMS = ("arm_n1", "arm_v1", "arm_v2", "arm_a64fx")

# What the kernel makes of its generic events on Intel, and libpfm4's names for the same.
ARCHITECTURAL = {"branches": 0xc4, "cache-references": 0x4f2e, "cache-misses": 0x412e,
                 "LLC_REFERENCES": 0x4f2e, "LLC_MISSES": 0x412e}


class Term(NamedTuple):
    factor: int
    event: str
    code: int


def bits(number):
    return [1 << i for i in range(number.bit_length()) if number >> i & 1]


def union(numbers):
    return functools.reduce(operator.or_, numbers, 0)


def atoms(pmu, code):
    """Splits an event into the disjoint things that its unit mask selects."""
    event, mask = code & ~0xff00, code >> 8 & 0xff
    if pmu in INTELS and event == 0x24:  # The mask crosses kinds of requests with their results.
        masks = [kind | result for kind in bits(mask & 0x1f) for result in bits(mask & 0xe0)]
    elif pmu in ZENS and event == 0x0a:  # The mask has a scalar type and a vector type.
        masks = filter(None, (mask & 0x0f, mask & 0xf0))
    elif pmu in INTELS and event in (0xc7, 0xcf) or pmu in ZENS and event in (0x29, 0x45, 0x60, 0x64, 0x85):
        masks = bits(mask)
    else:
        return [code]
    return [event | part << 8 for part in masks]


def weights(pmu, terms):
    """Gives a sum in a form that does not depend on how it is spread over counters."""
    result = collections.Counter()
    for term in terms:
        for atom in atoms(pmu, term.code) if term.code else [term.event]:
            result[atom] += term.factor
    return {atom: weight for atom, weight in result.items() if weight}


class Tables(support.Case):
    def presets(self, pmu):
        printed = self.execute(support.program("preset_terms"), env={"LIBPFM_FORCE_PMU": pmu}).stdout
        result = collections.defaultdict(list)
        for row in support.parse_csv(printed):
            code = int(row["code"], 0) or ARCHITECTURAL.get(row["event"], 0)
            result[row["preset"][len("PAPI_"):]].append(Term(int(row["factor"]), row["event"], code))
        return dict(result)


class Meanings(Tables):
    def test_known_formulas(self):
        for pmus, preset, formula in [
            (["hsw_ep", "bdw_ep"], "L2_TCM", {0x3f24: 1}),
            (["hsw_ep", "bdw_ep"], "L2_DCM", {0x3f24: 1, 0x2424: -1}),
            (INTELS[2:], "L2_TCM", {0x4f2e: 1}),
            (INTELS[2:], "L2_DCM", {0x4f2e: 1, 0x2424: -1}),
            (INTELS, "L3_DCA", {0x4f2e: 1, 0x2424: -1}),
            (set(INTELS) - {"icx"}, "L2_TCA", {0xff24: 1}),
            (["icx"], "L2_TCA", {0xc724: 1, 0x4f2e: 1}),
            (["spr", "gnr"], "VEC_INS", {0xfcc7: 1, 0x1ccf: 1}),
            (ZENS[:4], "L1_DCM", {0xe860: 1}),
            ([ZEN5], "L1_DCM", {0xe060: 1}),
            ([ZEN1], "FP_OPS", {0xff03: 1}),
            ([ZEN2, ZEN3, ZEN5], "FP_OPS", {0x0f03: 1}),
            ([ZEN4], "FP_OPS", {0x1f03: 1}),
            ([ZEN2, ZEN3], "FP_INS", {0x0f03: 1}),
            ([ZEN4], "FP_INS", {0xff0a: 1}),
            ([ZEN5], "FP_INS", {0xff0a: 1, 0xaa0a: -1}),
            (ZENS[:3], "VEC_INS", {}),
            ([ZEN4], "VEC_INS", {0xf00a: 1}),
            ([ZEN5], "VEC_INS", {0xf00a: 1, 0xa00a: -1}),
            (["hsw_ep"], "FP_OPS", {}),
            (["arm_v1"], "FP_OPS", {0x80c0: 2, 0x80c1: 1}),
            (["arm_v2"], "FP_OPS", {0x80c0: 1, 0x80c1: 1}),
            (["arm_v2"], "FP_INS", {0x8014: 1, 0x8018: 1, 0x801c: 1}),
            (["arm_a64fx"], "DP_OPS", {0x80c6: 4, 0x80c7: 1}),
            (["arm_a64fx"], "L2_TCM", {0x17: 1, 0x325: -1, 0x326: -1}),
        ]:
            for pmu in pmus:
                with self.subTest(pmu=pmu, preset=preset):
                    self.assertEqual({t.code: t.factor for t in self.presets(pmu).get(preset, [])}, formula)

    def test_parts_add_up_to_their_whole(self):
        sums = ["L1_TCM L1_DCM L1_ICM", "L2_TCM L2_DCM L2_ICM", "L2_TCA L2_DCA L2_ICA", "L2_TCH L2_DCH L2_ICH",
                "L3_TCA L3_DCA L3_ICA", "L3_TCA L3_TCH L3_TCM", "L3_TCA L3_TCR L3_TCW", "TLB_TL TLB_DM TLB_IM",
                "BR_INS BR_CN BR_UCN"]
        on_intel = ["FP_OPS SP_OPS DP_OPS"]
        on_zen = ["L1_DCM L1_LDM L1_STM", "L2_TCA L2_TCR L2_TCW", "BR_CN BR_TKN BR_NTK",
                  "BR_CN BR_MSP BR_PRC"]
        on_arm = ["L2_TCA L2_TCH L2_TCM", "L1_ICA L1_ICH L1_ICM"]
        for pmus, own in (INTELS, on_intel), (ZENS, on_zen), (ARMS, on_arm):
            for pmu in pmus:
                presets = self.presets(pmu)
                checkable = [names for names in map(str.split, sums + own) if set(names) <= set(presets)]
                self.assertGreaterEqual(len(checkable), 4)
                for whole, first, second in checkable:
                    with self.subTest(pmu=pmu, whole=whole, part=first):
                        self.assertEqual(weights(pmu, presets[whole]), weights(pmu, presets[first] + presets[second]))

    def test_an_instruction_weighs_as_many_operations_as_it_has_elements(self):
        elements = {0x01c7: 1, 0x02c7: 1, 0x04c7: 2, 0x08c7: 4, 0x10c7: 4, 0x20c7: 8, 0x40c7: 8, 0x80c7: 16}
        for pmu, counters in ("skx", 4), ("icx", 8), ("spr", 8):
            terms = self.presets(pmu)["FP_OPS"]
            self.assertEqual(weights(pmu, terms), elements)
            self.assertLessEqual(len(terms), counters)


class BesideVendors(Tables):
    """perf has the vendors' lists built in, and shows that of any CPU if sysfs seems to have a PMU."""

    def vendor_events(self, cpuid):
        if not shutil.which("perf") or os.uname().machine != "x86_64":
            self.skipTest("needs perf for x86-64")
        folder = self.dir / cpuid / "bus/event_source/devices/cpu"
        (folder / "format").mkdir(parents=True)
        (folder / "type").write_text("4\n")
        listed = self.execute("perf", "list", "--details", "--deprecated", "pmu",
                              env={"SYSFS_PATH": str(self.dir / cpuid), "PERF_CPUID": cpuid}).stdout
        events = {}
        for name, terms in re.findall(r"^  (\S+).*\n(?: {3}.*\n)*? +cpu/(.*)/", listed, re.MULTILINE):
            field = collections.defaultdict(int, ((k, int(v, 0)) for k, v in re.findall(r"(\w+)=(\w+)", terms)))
            events[name] = (field["event"] & 0xff | field["event"] >> 8 << 32 | field["umask"] << 8 |
                            field["edge"] << 18 | field["any"] << 21 | field["inv"] << 23 | field["cmask"] << 24)
        if not events:
            self.skipTest(f"this perf lists no events for {cpuid} in the way of perf 6.1")
        return events

    def check_intel(self, pmu, vendor):
        for term in {term for terms in self.presets(pmu).values() for term in terms if ":" in term.event}:
            event, *masks = term.event.lower().split(":")
            code = union(int(mask[2:]) << {"c": 24, "i": 23}[mask[0]] if "=" in mask else vendor[f"{event}.{mask}"]
                         for mask in masks)
            self.assertEqual(hex(term.code), hex(code), term.event)

    def test_intels_events_have_intels_codes(self):
        for pmu, model in [("hsw", "3C"), ("hsw_ep", "3F"), ("bdw", "3D"), ("bdw_ep", "4F"), ("skl", "5E"),
                           ("skx", "55-4"), ("clx", "55-7"), ("icl", "7E"), ("icl", "8C"), ("icx", "6A"),
                           ("spr", "8F")]:
            vendor = self.vendor_events(f"GenuineIntel-6-{model}" + ("" if "-" in model else "-0"))
            # The lists for the client cores leave out this architectural event.
            vendor.setdefault("longest_lat_cache.reference", ARCHITECTURAL["cache-references"])
            with self.subTest(pmu=pmu, model=model):
                self.check_intel(pmu, vendor)

    def test_amds_events_are_unions_of_amds_masks(self):
        for pmu, cpuid in (ZEN1, "23-1"), (ZEN2, "23-31"), (ZEN3, "25-1"):
            vendor = self.vendor_events(f"AuthenticAMD-{cpuid}-0").values()
            for term in {term for terms in self.presets(pmu).values() for term in terms}:
                with self.subTest(pmu=pmu, event=term.event):
                    listed = [code for code in vendor if code & ~0xff00 == term.code & ~0xff00]
                    self.assertTrue(listed)
                    if any(code & 0xff00 for code in listed):
                        self.assertEqual(hex(union(code for code in listed if not code & ~term.code)), hex(term.code))

    def test_zen_3_has_the_sums_that_amd_recommends(self):
        vendor, presets = self.vendor_events("AuthenticAMD-25-1-0"), self.presets(ZEN3)
        for preset, name in [("L1_DCM", "l2_cache_accesses_from_dc_misses"),
                             ("L1_ICM", "l2_cache_accesses_from_ic_misses"),
                             ("L2_DCM", "l2_cache_misses_from_dc_misses"), ("L2_ICM", "l2_cache_misses_from_ic_miss"),
                             ("L2_DCH", "l2_cache_hits_from_dc_misses"), ("L2_ICH", "l2_cache_hits_from_ic_misses"),
                             ("TLB_DM", "l2_dtlb_misses")]:
            self.assertEqual([hex(term.code) for term in presets[preset]], [hex(vendor[name])], preset)


class Encoding(ctypes.Structure):
    """libpfm4's pfm_pmu_encode_arg_t."""

    _fields_ = [("codes", ctypes.POINTER(ctypes.c_uint64)), ("name", ctypes.c_void_p), ("size", ctypes.c_size_t),
                ("count", ctypes.c_int), ("index", ctypes.c_int)]


def evaluate(kind, fields):
    """Gives the factor of each event in a row of PAPI's table."""
    if kind != "DERIVED_POSTFIX":
        return {event: -1 if kind == "DERIVED_SUB" and i else 1 for i, event in enumerate(fields)}
    operators = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.floordiv}
    formula, *events = fields
    factors = {}
    for i, event in enumerate(events):
        stack = []
        for word in filter(None, formula.split("|")):
            if word in operators:
                stack[-2:] = [operators[word](*stack[-2:])]
            else:
                stack.append(int(word == f"N{i}") if word[0] == "N" else int(word))
        factors[event] = stack[0]
    return factors


class BesidePapi(Tables):
    """Each difference from PAPI's table is meant, and docs/presets.md gives its reason."""

    ON_ZEN = "L2_DCR TLB_DM TLB_IM "
    SINCE_ZEN4 = ON_ZEN + "BR_TKN BR_UCN FAD_INS L2_ICA "
    ON_INTEL = "CA_SHR L2_DCA L2_TCA L3_DCR "
    BEFORE_ICE_LAKE = ON_INTEL + "CA_CLN CA_ITV CA_SNP FUL_CCY FUL_ICY L2_DCW L2_TCW STL_CCY STL_ICY TLB_DM TLB_IM "
    BEFORE_SKYLAKE = BEFORE_ICE_LAKE + "CA_INV L1_LDM L1_STM L2_DCM L2_ICH L2_TCM PRF_DM "
    DIFFERENCES = {
        ZEN1: ON_ZEN + "BR_TKN FSQ_INS L1_DCA L2_DCH VEC_INS",
        ZEN2: ON_ZEN + "BR_TKN FP_INS L1_DCA L2_DCH",
        ZEN3: ON_ZEN + "FSQ_INS VEC_INS",
        ZEN4: SINCE_ZEN4,
        ZEN5: SINCE_ZEN4 + "FP_INS VEC_INS",
        "hsw_ep": BEFORE_SKYLAKE,
        "bdw_ep": BEFORE_SKYLAKE + "VEC_DP VEC_SP",
        "skx": BEFORE_ICE_LAKE + "VEC_DP VEC_SP",
        "icx": ON_INTEL + "VEC_DP VEC_SP",
        "spr": ON_INTEL + "FP_INS L2_DCM L3_DCA VEC_INS",
    }

    def papis_rows(self, pmu):
        cpus, in_header = set(), False
        for row in csv.reader((CONDA.lib.parent / "share/papi/papi_events.csv").read_text().splitlines()):
            kind, *fields = [field.strip() for field in row] or [""]
            if kind == "CPU":
                cpus = (cpus if in_header else set()) | {fields[0]}
            elif kind == "PRESET" and pmu in cpus:
                end = fields.index("NOTE") if "NOTE" in fields else None
                yield fields[0][len("PAPI_"):], evaluate(fields[1], fields[2:end])
            in_header = kind == "CPU" or in_header and kind != "PRESET"

    def papis_presets(self, pmu):
        pfm = ctypes.CDLL(str(CONDA.require().lib / "libpfm.so.4"))
        codes = (ctypes.c_uint64 * 8)()

        def encode(event):
            argument = Encoding(codes, None, ctypes.sizeof(Encoding), len(codes))
            if pfm.pfm_get_os_event_encoding(event.encode(), 8, 0, ctypes.byref(argument)) != 0:
                return ARCHITECTURAL.get(event.split("::")[-1], 0)
            return codes[0] & ~0x530000  # The kernel sets the bits for modes, interrupt and enabling.

        with mock.patch.dict(os.environ, LIBPFM_FORCE_PMU=pmu):
            self.assertEqual(pfm.pfm_initialize(), 0)
        try:
            return {preset: [Term(factor, event, encode(event)) for event, factor in factors.items()]
                    for preset, factors in self.papis_rows(pmu) if preset not in ("TOT_CYC", "TOT_INS", "REF_CYC")}
        finally:
            pfm.pfm_terminate()

    def test_only_the_known_presets_differ(self):
        if os.uname().machine != "x86_64":
            self.skipTest("needs libpfm4 for x86-64")
        documented = set(re.findall(r"\w+", (support.SOURCE / "docs/presets.md").read_text()))
        for pmu, known in self.DIFFERENCES.items():
            ours, papis = self.presets(pmu), self.papis_presets(pmu)
            with self.subTest(pmu=pmu):
                self.assertGreater(len(papis), len(known.split()))
                different = {name for name in papis if weights(pmu, papis[name]) != weights(pmu, ours.get(name, []))}
                self.assertEqual(different, set(known.split()))
                self.assertEqual(different - documented, set())
