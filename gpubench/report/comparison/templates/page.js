// The page reads whole without this script, which only adds the filters.
const filters = document.getElementById("filters");
filters.hidden = false;
filters.addEventListener("submit", (event) => event.preventDefault());
filters.addEventListener("input", () => {
  const chosen = new FormData(filters);
  const verdicts = chosen.getAll("verdict");
  const terms = chosen.get("text").toLowerCase().split(/\s+/);
  const cases = [...document.querySelectorAll("#cases > details")];
  for (const entry of cases) {
    const name = entry.querySelector(".case").textContent.toLowerCase();
    entry.hidden = !verdicts.includes(entry.dataset.verdict) || !terms.every((term) => name.includes(term));
  }
  document.getElementById("no-match").hidden = cases.some((entry) => !entry.hidden);
});
