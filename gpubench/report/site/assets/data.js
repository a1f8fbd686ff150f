// Data comes as scripts that call provide(), since a page opened from file:// may not fetch.
"use strict";

const site = { index: null, scope: {} };
const provided = new Map();
const requested = new Map();
const TYPED_ARRAYS = { uint8: Uint8Array, uint16: Uint16Array, uint32: Uint32Array, float32: Float32Array };

function provide(name, content) {
  provided.set(name, content);
}

function loadScript(path) {
  return new Promise((resolve, reject) => {
    const src = `${document.documentElement.dataset.build}/${path}`;
    const onerror = () => reject(new Error(`${src} did not load. If the site was published again, reload the page.`));
    document.head.append(h("script", { src, onload: resolve, onerror }));
  });
}

function once(name, start) {
  if (!requested.has(name)) {
    requested.set(name, start());
    requested.get(name).catch(() => requested.delete(name));
  }
  return requested.get(name);
}

function load(name, prepare = (content) => content) {
  return once(name, async () => {
    if (!provided.has(name)) await loadScript(`data/${name}.js`);
    return prepare(provided.get(name));
  });
}

function loadBranch(name) {
  return load(`branch-${site.index.branches.indexOf(name)}`, (branch) => ({
    ...branch,
    commits: branch.commits.map(([hash, date, subject, author, depth], position) => (
      { hash, short: hash.slice(0, 8), date, subject, author, depth, position }
    )),
  }));
}

/** One machine along one branch, from its entry in the index. */
async function loadTrack(entry) {
  const [track, branch] = await Promise.all([load(`track-${entry.number}`), loadBranch(entry.branch)]);
  track.caseNumbers ??= new Map(track.cases.map((testCase, number) => [testCase.id, number]));
  return { ...entry, ...track, branch };
}

/** The points of the chunk that holds one case, or one commit, whose `column` has that `number`. */
async function loadPoints(track, kind, column, number) {
  const start = track.chunks[kind].findLast((first) => first <= number);
  const chunk = await load(`track-${track.number}-${kind}-${start}`, unpack);
  const { case: cases, commit, context, value, low, high } = chunk.columns;
  const points = [];
  chunk.columns[column].forEach((key, row) => {
    if (key !== number) return;
    points.push({
      testCase: track.cases[cases[row]],
      commit: track.branch.commits[commit[row]],
      value: value[row],
      low: low?.[row],
      high: high?.[row],
      ...chunk.contexts[context[row]],
    });
  });
  return points;
}

function unpack(chunk) {
  for (const [name, [type, text]] of Object.entries(chunk.columns)) {
    chunk.columns[name] = new TYPED_ARRAYS[type](Uint8Array.from(atob(text), (byte) => byte.charCodeAt(0)).buffer);
  }
  return chunk;
}

function loadSeries(track, id) {
  return loadPoints(track, "cases", "case", track.caseNumbers.get(id));
}

/** A machine's points at a tag or a hash, on any branch: {commit, points by case id}, or null. */
async function loadSnapshot(track, name) {
  const others = site.index.tracks.filter((entry) => entry.machine === track.machine && entry.number !== track.number);
  for (const entry of [site.index.tracks[track.number], ...others]) {
    const commit = findCommit(await loadBranch(entry.branch), name);
    const points = commit ? await loadPoints(await loadTrack(entry), "commits", "commit", commit.position) : [];
    if (points.length) return { commit, points: new Map(points.map((point) => [point.testCase.id, point])) };
  }
  return null;
}

function findCommit(branch, name) {
  const tag = branch.tags.find((one) => one.name === name);
  if (tag) return branch.commits[tag.position];
  const found = branch.commits.filter((commit) => commit.hash.startsWith(name.toLowerCase()));
  return found.length === 1 ? found[0] : undefined;
}

function isFailure(point) {
  return !["ok", "unsupported", "absent"].includes(point.status);
}
