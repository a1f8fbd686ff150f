// Is anything slower, since which commit, and by how much. Then every case.
"use strict";

function frontPage(track) {
  const [list, map] = [h("div.panel"), h("div")];
  const states = caseStates(track);
  const search = searchBox(track.cases, (cases) => {
    fill(list, cases.length ? caseTable(cases, states) : empty("No case matches."));
    fill(map, track.branch.isOneLine && cases.length > 0 && heatMap(track, cases));
  }, ["cases", "map"]);
  return [
    verdictBanner(track),
    noticeList(site.index.notices),
    track.branch.findings.length > 0 && findingsSection(track.branch),
    track.creep.length > 0 && creepSection(track),
    section("Cases", `The newest result of each case on ${machineLabel(track)}. Overall is its newest level against its first.`, search, list),
    map,
  ];
}

function verdictBanner(track) {
  const { branch } = track;
  const standing = branch.findings.filter((finding) => ["open", "suspect"].includes(finding.state));
  const state = standing.some((finding) => finding.state === "open") ? "open" : standing.length ? "suspect" : "fine";
  const newest = branch.commits.at(-1);
  const machines = site.index.tracks.filter((one) => one.branch === branch.name);
  const series = machines.reduce((sum, one) => sum + one.caseCount, 0);
  const behind = branch.unmeasuredAtHead ? `${countOf(branch.unmeasuredAtHead, "commit")} behind ${branch.name}` : day(newest.date);
  return h("div.banner", { "data-state": branch.isOneLine ? state : "none" },
    h("div.verdict",
      h("span.mark", { "aria-hidden": "true" }, branch.isOneLine ? { open: "▲", suspect: "?", fine: "✓" }[state] : "i"),
      h("div", h("h1", branch.isOneLine ? branch.headline.replace(/(\d) /g, "$1\u00a0") : "Commits on no tracked branch"), h("p", verdictSentence(track, standing))),
    ),
    h("dl.tiles",
      tile(machines.length > 1 ? "Series" : "Cases", series.toLocaleString("en"), `on ${countOf(site.index.machineCount, "machine")}`),
      tile("Commits", branch.commits.length.toLocaleString("en"), branch.isFromGit ? `on ${branch.name}` : "by stored date"),
      tile("Newest", commitLink(newest), behind),
    ),
  );
}

function verdictSentence({ branch, cases }, standing) {
  if (!branch.isOneLine) return "They can be viewed and compared, but no steps are sought among them.";
  const slower = standing.filter((finding) => finding.kind === "slower").sort((a, b) => b.changes[0].ratio - a.changes[0].ratio);
  const worst = slower.find((finding) => finding.state === "open") ?? slower[0] ?? standing[0];
  if (!worst) {
    if (branch.commits.length < 4) return `With ${countOf(branch.commits.length, "commit")} measured, only a large jump could show yet.`;
    return cases.some((testCase) => testCase.better) ? "Nothing has become slower that was not mended or acknowledged." : "No unit here has a known direction, so nothing was judged.";
  }
  const [{ id, ratio }] = worst.changes;
  const { commit, count, name } = placeOf(branch, worst);
  const subject = caseLink(id, { machine: site.scope.machine && worst.machine });
  const isLargest = worst === slower[0];
  const what = ratio ? [isLargest ? "The largest is " : "The largest confirmed is ", change(ratio), " in ", subject] : [subject, " fails"];
  const where = h("a.hash", { href: link("", { finding: commit.short }) }, name);
  if (count > 1) return [what, `, from one of the ${count} commits in `, where, "."];
  return [what, ", since ", where, commit.subject && [" ", h("q", commit.subject)], "."];
}

function noticeList(notices) {
  return notices.length > 0 && h("details.notices",
    h("summary", h("strong", countOf(notices.length, "note"), " on this data"), h("span.hint", notices[0])),
    paged("notes", notices, 10, (page) => h("ul", page.map((notice) => h("li", notice)))),
  );
}

function creepSection(track) {
  const tags = track.creep.map(({ tag }) => [tag, `Since ${tag}`]);
  const tag = choice("since", tags);
  const rows = track.creep.find((one) => one.tag === tag).cases.map(([id, ratio, steps]) => ({ id, ratio, steps }));
  const columns = [
    { key: "case", label: "Case", cell: (row) => caseLink(row.id), sortBy: (row) => row.id },
    { key: "ratio", label: "Slower by", numeric: true, cell: (row) => change(row.ratio), sortBy: (row) => row.ratio },
    { key: "steps", label: "From steps", numeric: true, cell: (row) => (row.steps === 1 ? "none" : percent(row.steps)), sortBy: (row) => row.steps },
  ];
  return section(
    "Creep",
    "Cases that are slower than at a tag, whether by steps or little by little.",
    dropdown("Tag", tags, tag, (since) => go({ since, "creep-page": null })),
    h("div.panel", rows.length ? table("creep", columns, rows, { order: "-ratio", size: 5 }) : empty(`No case is slower than at ${tag}.`)),
  );
}
