// Any two measured commits, case by case.
"use strict";

const SMALLEST_CHANGE = 0.01;
const NOISES_FOR_A_CHANGE = 3.5 * Math.SQRT2; // of a difference between two points
const VERDICT_ORDER = ["broken", "slower", "faster", "fixed", "new", "missing", "failing", "unlike methods", "not judged", "same"];

async function comparePage(track) {
  const { commits } = track.branch;
  const headName = parameter("head", commits[track.newest].short);
  const baseName = parameter("base", commits[track.previous].short);
  const [base, head] = await Promise.all([loadSnapshot(track, baseName), loadSnapshot(track, headName)]);
  return [
    h("div.title", h("h1", "Compare two commits"), h("p.hint", `Stored results on ${machineLabel(track)}. A ratio above 1 is slower.`)),
    h("div.panel.pickers",
      commitPicker(track, "base", "Base", baseName, base),
      h("button", { "data-key": "swap", "aria-label": "Swap base and head", onclick: () => go({ base: headName, head: baseName }) }, "⇄"),
      commitPicker(track, "head", "Head", headName, head),
    ),
    base && head && comparison(track, base, head),
  ];
}

function comparison(track, base, head) {
  const ids = new Set([...head.points.keys(), ...base.points.keys()]);
  const rows = [...ids].map((id) => comparePoints(track, id, base.points.get(id), head.points.get(id))).filter((row) => row.verdict);
  const list = h("div.panel");
  const search = searchBox(rows, (found) => fill(list, found.length ? comparisonTable(found) : empty("No case matches.")), ["cases"]);
  const hint = ["A change must pass 1% and the case's own noise. To settle a close call, use ", h("code", "gpubench gate"), ". ", diffLink(base.commit, head.commit)];
  return [comparisonTiles(rows), section("Cases", hint, search, list)];
}

function comparePoints(track, id, before, after) {
  const { testCase } = after ?? before;
  const row = { id, testCase, before, after };
  const [was, is] = [before, after].map((point) => (point?.status === "ok" ? "ok" : point && isFailure(point) ? "failed" : "none"));
  if (was !== "ok" || is !== "ok") {
    const verdicts = { "ok failed": "broken", "none failed": "broken", "failed ok": "fixed", "none ok": "new", "ok none": "missing", "failed none": "missing", "failed failed": "failing" };
    return { ...row, verdict: verdicts[`${was} ${is}`] };
  }
  if (before.method !== after.method) return { ...row, verdict: "unlike methods" };
  if (!(before.value > 0 && after.value > 0)) return { ...row, verdict: before.value === after.value ? "same" : "not judged" };
  const ratio = ratioOf(testCase, before.value, after.value);
  const noise = testCase.noise ?? before.testCase.noise ?? track.cases[track.caseNumbers.get(id)]?.noise;
  if (!testCase.better || !noise) return { ...row, ratio, verdict: "not judged" };
  const isChange = Math.abs(Math.log(ratio)) > Math.max(SMALLEST_CHANGE, NOISES_FOR_A_CHANGE * noise);
  return { ...row, ratio, verdict: !isChange ? "same" : ratio > 1 ? "slower" : "faster" };
}

function comparisonTiles(rows) {
  const counts = groupBy(rows, (row) => row.verdict);
  const compared = rows.filter((row) => row.ratio && row.testCase.better);
  const mean = Math.exp(compared.reduce((sum, row) => sum + Math.log(row.ratio), 0) / compared.length);
  const workloads = [...groupBy(compared.filter((row) => row.testCase.weight), (row) => row.testCase.benchmark)].map(([name, members]) => {
    const total = (side) => members.reduce((sum, row) => sum + row.testCase.weight * row[side].value, 0);
    return tile(`Workload ${name}`, percent(total("after") / total("before")), "weighted by calls");
  });
  const shown = VERDICT_ORDER.filter((verdict) => counts.has(verdict) || ["slower", "faster"].includes(verdict));
  return h("dl.tiles.panel",
    compared.length > 0 && tile("Geometric mean", percent(mean), `of ${countOf(compared.length, "case")}`),
    workloads,
    shown.map((verdict) => tile(badge(verdict, verdictLabel(verdict)), (counts.get(verdict)?.length ?? 0).toLocaleString("en"))),
  );
}

function verdictLabel(verdict) {
  return verdict === "same" ? "within noise" : verdict;
}

function comparisonTable(rows) {
  const side = (key, label) => ({
    key, label, numeric: true, minor: true, sortBy: (row) => row[key]?.value,
    cell: ({ [key]: point, testCase }) => (!point ? NOTHING : point.status === "ok" ? quantity(point.value, testCase.unit) : h("span", { title: point.reason }, point.status)),
  });
  const widest = rows.reduce((most, row) => Math.max(most, Math.abs(Math.log(row.ratio ?? 1))), 0.1);
  const bar = ({ ratio, verdict }) => ratio && h("span.ratio-bar", h("span", {
    "data-verdict": verdict,
    style: `${ratio > 1 ? "left" : "right"}: 50%; width: ${(50 * Math.abs(Math.log(ratio))) / widest}%`,
  }));
  const isUnverified = (row) => [row.before, row.after].some((point) => point?.status === "ok" && point.verified === false);
  const columns = [
    { key: "case", label: "Case", cell: (row) => caseLink(row.id), sortBy: (row) => row.id },
    side("before", "Base"),
    side("after", "Head"),
    { key: "ratio", label: "Ratio", numeric: true, cell: (row) => row.ratio?.toFixed(3) ?? NOTHING, sortBy: (row) => row.ratio },
    { label: h("span.ratio-heading", "faster | slower"), minor: true, cell: bar },
    {
      key: "verdict", label: "Verdict", cell: (row) => [badge(row.verdict, verdictLabel(row.verdict)), isUnverified(row) && badge("unverified")],
      sortBy: (row) => VERDICT_ORDER.indexOf(row.verdict) + 0.5 / (1 + Math.abs(Math.log(row.ratio ?? 1))),
    },
  ];
  return table("cases", columns, rows, { order: "verdict" });
}
