// Numbers, dates and commits as text.
"use strict";

const NOTHING = "–";
const TIME_UNITS = [["s", 1], ["ms", 1e-3], ["µs", 1e-6], ["ns", 1e-9]];

function figure(value) {
  if (!Number.isFinite(value)) return NOTHING;
  if (Math.abs(value) >= 999.95) return Math.round(value).toLocaleString("en");
  return value === 0 ? "0" : value.toPrecision(4);
}

function timeUnit(seconds) {
  return TIME_UNITS.find(([, size]) => seconds >= size * 0.99995) ?? TIME_UNITS.at(seconds > 0 ? -1 : 0);
}

function quantity(value, unit) {
  if (!Number.isFinite(value)) return NOTHING;
  if (unit === "bytes") return bytes(value);
  const [name, size] = unit === "seconds" ? timeUnit(value) : [unit, 1];
  return `${figure(value / size)} ${name}`.trim();
}

function bytes(size) {
  const power = Math.max(0, Math.min(4, Math.floor(Math.log2(size) / 10) || 0));
  return `${Number((size / 1024 ** power).toPrecision(4))} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

function percent(ratio) {
  if (ratio >= 2) return `${ratio.toFixed(2)}×`;
  const size = Math.abs(100 * (ratio - 1)).toFixed(1);
  return `${size === "0.0" ? "" : ratio < 1 ? "−" : "+"}${size}%`;
}

/** Above 1 is worse, for a rate as for a time. */
function ratioOf(testCase, before, after) {
  return testCase.better === "higher" ? before / after : after / before;
}

function change(ratio, isJudged = true) {
  const direction = !isJudged || !heatOf(ratio) ? "none" : ratio > 1 ? "slower" : "faster";
  return h("span.change", { "data-direction": direction }, percent(ratio));
}

function countOf(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

function day(seconds) {
  return new Date(seconds * 1000).toISOString().slice(0, 10);
}

function machineLabel(track) {
  return track.isCpu ? `${track.machine} (CPU)` : track.machine;
}

/** A case's id, which may wrap between its parts. */
function caseName(id) {
  return id.split(/(?<=[/(,]|\.(?=\D))/).map((part, index) => [index > 0 && h("wbr"), part]);
}

function caseLink(id, more = {}) {
  return h("a.case", { href: link("case", { id, ...more }) }, caseName(id));
}

/** Where a finding lies: at one commit, or among several that were not all measured. */
function placeOf(branch, finding) {
  const [good, commit] = [branch.commits[finding.good], branch.commits[finding.bad]];
  const count = good && branch.isFromGit ? commit.depth - good.depth : 1;
  return { good, commit, count, name: count > 1 ? `${good.short}..${commit.short}` : commit.short };
}

function commitLink(commit) {
  const url = site.index.commitUrl;
  return url ? h("a.hash", { href: url + commit.hash }, commit.short) : h("span.hash", commit.short);
}

/** GitHub, GitLab and Gitea keep their comparisons beside their commits. */
function diffLink(base, head) {
  const url = site.index.commitUrl;
  return url?.endsWith("/commit/") && h("a", { href: `${url.slice(0, -"commit/".length)}compare/${base.hash}...${head.hash}` }, "Diff ↗");
}
