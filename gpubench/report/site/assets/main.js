// The frame around every page, and which page the address asks for.
"use strict";

const PAGES = {
  "": { label: "Overview", draw: frontPage },
  case: { draw: casePage },
  compare: { label: "Compare", draw: comparePage },
  sweeps: { label: "Sweeps", draw: sweepsPage, suits: (testCase) => testCase.sweep },
  roofline: { label: "Roofline", draw: rooflinePage, suits: isOnRoofline },
};
let drawings = 0;
let shownPlace = null;

async function drawPage() {
  const drawing = ++drawings;
  const main = document.getElementById("main");
  main.setAttribute("aria-busy", "true");
  let content;
  try {
    content = await pageContent();
  } catch (error) {
    if (error.constructor !== Error) reportError(error); // a fault of ours, not of the address
    content = [h("h1", "This page cannot be shown"), empty(error.message, " ", h("a", { href: "#/" }, "Go to the overview"))];
  }
  if (drawing !== drawings) return; // the address changed again meanwhile
  discardPlots(main);
  fill(main, content);
  document.title = `${main.querySelector("h1").textContent} · ${site.index?.project ?? "gpubench"}`;
  const place = `${currentPage()} ${parameter("id")} ${parameter("finding")}`;
  if (place !== shownPlace) {
    if (shownPlace !== null) main.focus({ preventScroll: true });
    scrollTo(0, 0);
    main.querySelector(".linked")?.scrollIntoView({ block: "center" });
  }
  shownPlace = place;
  await drawPlots(main);
  if (drawing === drawings) main.setAttribute("aria-busy", "false");
}

async function pageContent() {
  site.index = await load("index");
  const entry = chosenTrack();
  site.scope = {
    branch: site.index.branches.length > 1 ? entry.branch : null,
    machine: site.index.tracks.some((other) => other.machine !== entry.machine) ? entry.machine : null,
  };
  const track = await loadTrack(entry);
  drawFrame(track);
  if (!Object.hasOwn(PAGES, currentPage())) throw new Error(`There is no page named “${currentPage()}”.`);
  return PAGES[currentPage()].draw(track);
}

/** By default, the machine with the newest results. */
function chosenTrack() {
  const [branch, machine] = [parameter("branch"), parameter("machine")];
  const fitting = site.index.tracks.filter((one) => (branch ?? one.branch) === one.branch && (machine ?? one.machine) === one.machine);
  if (!fitting.length) throw new Error(`There are no results for ${[machine, branch].filter(Boolean).join(" on ")}.`);
  const onBranch = fitting.filter((one) => one.branch === fitting[0].branch);
  return onBranch.sort((a, b) => b.newest - a.newest || b.caseCount - a.caseCount)[0];
}

function drawFrame(track) {
  const { branches, tracks, published } = site.index;
  const pages = Object.entries(PAGES).filter(([, page]) => page.label && (!page.suits || track.cases.some(page.suits)));
  fill(document.getElementById("pages"), pages.map(([name, page]) =>
    h("a", { href: link(name), "data-key": `page ${name}`, "aria-current": name === currentPage() && "page" }, page.label),
  ));
  const machines = tracks.filter((one) => one.branch === track.branch.name).map((one) => [one.machine, machineLabel(one)]);
  const toBranch = (branch) => {
    const staysOnMachine = tracks.some((one) => one.branch === branch && one.machine === track.machine);
    go({ branch, machine: staysOnMachine ? site.scope.machine : null, from: null, to: null, at: null });
  };
  fill(
    document.getElementById("scope"),
    branches.length > 1 && dropdown("Branch", branches.map((name) => [name, name]), track.branch.name, toBranch),
    machines.length > 1 ? dropdown("Machine", machines, track.machine, (machine) => go({ machine })) : h("span.machine", machineLabel(track)),
    themeButton(),
  );
  document.getElementById("brand").href = link("");
  fill(document.getElementById("published"), `Published by gpubench on ${new Date(published * 1000).toISOString().slice(0, 16).replace("T", " at ")} UTC`);
}

addEventListener("hashchange", drawPage);
addEventListener("DOMContentLoaded", () => {
  document.getElementById("skip").onclick = () => document.getElementById("main").focus();
  drawPage();
});
addEventListener("keydown", (event) => {
  const search = document.getElementById("search");
  if (event.key === "/" && search && !event.target.matches("input, select")) {
    event.preventDefault();
    search.focus();
  }
});
