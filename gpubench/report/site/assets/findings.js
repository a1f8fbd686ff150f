// A finding: one line that opens to its cases, its likely causes and the command that settles it.
"use strict";

const FINDING_GROUPS = {
  open: ["Open", ["open", "suspect"]],
  acknowledged: ["Acknowledged", ["accepted", "noise"]],
  recovered: ["Recovered", ["recovered"]],
  improved: ["Improved", ["improved"]],
};
const FINDINGS_PER_PAGE = 6;

function findingsSection(branch) {
  const groupOf = (finding) => Object.keys(FINDING_GROUPS).find((key) => FINDING_GROUPS[key][1].includes(finding.state));
  const groups = groupBy(branch.findings, groupOf);
  const choices = Object.entries(FINDING_GROUPS)
    .filter(([key]) => key === "open" || groups.has(key))
    .map(([key, [label]]) => [key, [label, h("span.count", groups.get(key)?.length ?? 0)]]);
  const linked = branch.findings.filter((finding) => branch.commits[finding.bad].short === parameter("finding"));
  const group = linked.length ? null : choice("findings", choices);
  const shown = group ? groups.get(group) ?? [] : linked;
  const draw = (page) => page.map((finding) => findingItem(branch, finding, !group || finding === shown[0]));
  return section(
    "Findings",
    group ? "Cases that changed at one commit, newest first." : `At ${parameter("finding")}.`,
    segmented("Findings", choices, group, (findings) => go({ findings, finding: null, "findings-page": null })),
    h(group ? "div.panel" : "div.panel.linked", shown.length ? paged("findings", shown, FINDINGS_PER_PAGE, draw) : empty("Nothing is open.")),
  );
}

function findingItem(branch, finding, isOpen) {
  const { good, commit, count, name } = placeOf(branch, finding);
  const machine = site.scope.machine && machineLabel(site.index.tracks.find((one) => one.machine === finding.machine));
  const about = [day(commit.date), count > 1 ? `the last of ${count} commits` : commit.author, machine];
  const item = h("details.finding", { open: isOpen },
    h("summary",
      finding.kind === "broken" && finding.state === "open" ? badge("broken") : badge(finding.state),
      h("span.what", h("strong", finding.title), h("span.hint", affected(finding))),
      h("span.where", h("span", h("span.hash", name), " ", commit.subject), h("span.hint", about.filter(Boolean).join(" · "))),
    ),
  );
  const addBody = () => item.open && item.childElementCount === 1 && item.append(findingBody(finding, commit, good));
  item.addEventListener("toggle", addBody);
  addBody();
  return item;
}

/** A command that wraps between its words, and not at the dashes of an option. */
function unbroken(command) {
  return command.split(" ").map((word, index) => [index > 0 && " ", h("span", word)]);
}

function affected({ changes }) {
  const names = [...new Set(changes.map(({ id }) => (changes.length > 1 ? id.split(/[/(]/)[0] : id)))];
  return names.slice(0, 2).join(", ") + (names.length > 2 ? ` and ${names.length - 2} more` : "");
}

function findingBody(finding, commit, good) {
  const machine = site.scope.machine && finding.machine;
  const hasSizes = finding.kind !== "broken";
  const columns = [
    { label: "Case", cell: (row) => caseLink(row.id, { machine, at: commit.short }) },
    hasSizes && { label: "Before", numeric: true, minor: true, cell: (row) => quantity(row.before, row.unit) },
    hasSizes && { label: "After", numeric: true, minor: true, cell: (row) => quantity(row.after, row.unit) },
    hasSizes && { label: "Change", numeric: true, cell: (row) => change(row.ratio) },
    finding.changes.some((row) => row.outcome) && { label: hasSizes ? "Since then" : "Why", cell: (row) => row.outcome },
  ].filter(Boolean);
  const isOpen = FINDING_GROUPS.open[1].includes(finding.state);
  const commands = isOpen ? [["Bisect", finding.bisect], ["Accept", `gpubench ack ${commit.short} --note "why"`]] : [];
  return h("div.body",
    h("div",
      h("dl.facts",
        finding.remarks.map(([label, text]) => [h("dt", label), h("dd", text)]),
        commands.map(([label, text]) => text && [h("dt", label), h("dd", h("code.command", { tabindex: 0 }, unbroken(text)))]),
      ),
      h("p.links",
        good && h("a", { href: link("compare", { machine, base: good.short, head: commit.short }) }, "Compare all cases"),
        site.index.commitUrl && h("a", { href: site.index.commitUrl + commit.hash }, "Commit ↗"),
        good && diffLink(good, commit),
        h("a", { href: link("", { machine, finding: commit.short }) }, "Link to this finding"),
      ),
    ),
    table(`${finding.kind}-${commit.short}`, columns, finding.changes, { size: 5 }),
  );
}
