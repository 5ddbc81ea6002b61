// Uses only the public API. Users' text goes in as text nodes, never as markup.
// Paths are relative, because a proxy may serve the page under a prefix.
const $ = (id) => document.getElementById(id);
const FEATURES = ["numeric", "categorical", "ordinal", "basket", "vector", "cyclic", "location"];
const BUSY_SECONDS = 120;
let dataset, job;

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

// A service that is too busy says when to come back, and the request is then sent again.
async function fetchPatiently(path, options) {
  const deadline = Date.now() + 1000 * BUSY_SECONDS;
  while (true) {
    const reply = await fetch(path, options);
    const seconds = reply.headers.get("Retry-After");
    const mayRetry = [429, 503].includes(reply.status) && /^\d+$/.test(seconds);
    if (!mayRetry || Date.now() + 1000 * seconds > deadline) return reply;
    await new Promise((resume) => setTimeout(resume, 1000 * seconds));
  }
}

async function call(path, options = {}) {
  const key = $("key").value.trim();
  const reply = await fetchPatiently(path, { ...options, headers: { ...options.headers, ...(key && { Authorization: `Bearer ${key}` }) } });
  if (reply.ok) return reply;
  $("more").open ||= [401, 422].includes(reply.status);
  const isProblem = reply.headers.get("Content-Type")?.includes("problem+json"); // A proxy's own errors are HTML.
  throw new Error(isProblem ? (await reply.json()).detail : `The server answered ${reply.status} ${reply.statusText}.`);
}

const guarded = (action) => async (event) => {
  event.preventDefault();
  $("error").hidden = true;
  try {
    await action(event);
  } catch (error) {
    Object.assign($("error"), { textContent: error.message, hidden: false }).scrollIntoView();
  }
};

async function upload(file) {
  $("file").value = "";
  $("dataset").hidden = $("done").hidden = true;
  const options = new URLSearchParams($("options").value);
  options.set("name", file.name.replace(/\.[^.]+$/, ""));
  dataset = await (await call(`v1/datasets?${options}`, { method: "POST", body: file })).json();
  $("name").textContent = `${dataset.name}: ${dataset.rows.toLocaleString()} rows`;
  $("notes").replaceChildren(...dataset.notes.map((note) => element("li", note)));
  $("columns").replaceChildren(...dataset.columns.map(columnRow));
  $("dataset").hidden = false;
}

const usualUse = (column) => (FEATURES.includes(column.kind) && !column.paradata ? column.kind : "leave out");

function columnRow(column) {
  const kinds = { numbers: ["numeric", "categorical"], times: ["numeric"], items: ["basket"], vectors: ["vector"], text: ["categorical"] }[column.holds];
  const isFeature = FEATURES.includes(column.kind);
  const uses = new Set([...(isFeature ? [column.kind] : []), ...kinds, "describe only", "leave out"]);
  const choice = element("select", ...[...uses].map((use) => element("option", use)));
  Object.assign(choice, { value: usualUse(column), ariaLabel: column.name });
  const common = column.most_common.slice(0, 3).map((one) => one.value).join(", ");
  const values = column.minimum === null ? common : `${column.minimum.toLocaleString()} to ${column.maximum.toLocaleString()}`;
  const summary = column.dimensions ? `${column.dimensions.toLocaleString()} numbers` : values;
  const title = column.label ? `${column.name}: ${column.label}` : column.name;
  const cells = [title, choice, column.missing.toLocaleString(), isFeature ? summary : column.kind];
  return element("tr", ...cells.map((cell) => element("td", cell)));
}

function features() {
  const uses = [...$("columns").querySelectorAll("select")].map((choice, place) => [dataset.columns[place], choice.value]);
  const used = uses.filter(([, use]) => FEATURES.includes(use));
  return {
    exclude: uses.filter(([column, use]) => use === "leave out" && use !== usualUse(column)).map(([column]) => column.name),
    kinds: Object.fromEntries(used.filter(([column, use]) => use !== usualUse(column)).map(([column, use]) => [column.name, use])),
    describe: uses.filter(([, use]) => use === "describe only").map(([column]) => column.name),
  };
}

// EventSource cannot send a key, so the stream is read with fetch.
async function follow() {
  const reader = (await call(`v1/jobs/${job.id}/events`)).body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", part; !(part = await reader.read()).done; ) {
    const lines = (rest + part.value).split("\n");
    rest = lines.pop();
    for (const data of lines.filter((line) => line.startsWith("data:")).map((line) => JSON.parse(line.slice(5)))) {
      if (data.stage) [$("bar").value, $("stage").textContent] = [data.fraction, data.stage];
    }
  }
  job = await (await call(`v1/jobs/${job.id}`)).json();
}

async function sweep() {
  const body = JSON.stringify({ kind: "sweep", dataset_id: dataset.id, features: features() });
  job = await (await call("v1/jobs", { method: "POST", body, headers: { "Content-Type": "application/json" } })).json();
  [$("bar").value, $("stage").textContent, $("running").hidden, $("done").hidden, $("start").disabled] = [0, "queued", false, true, true];
  try {
    while (["queued", "running"].includes(job.status)) await follow();
  } finally {
    [$("running").hidden, $("start").disabled] = [true, false];
  }
  if (job.status !== "succeeded") throw new Error(job.error?.detail ?? "The job was cancelled.");
  showVerdict(job.result);
  showEvidence(job.result);
  $("labels").hidden = !job.result.best;
  $("done").hidden = false;
  $("done").scrollIntoView();
}

// These words are also in wording.py, for the terminal and the report.
function showVerdict({ structure, best, recommended, reasons, candidates, evidence }) {
  let headline = candidates.length ? "Nothing is recommended" : "No clustering was found";
  let summary = "";
  if (recommended) {
    headline = `${recommended.k} groups: ${structure} structure, ${recommended.confidence} confidence`;
    const ari = recommended.expected_ari?.toFixed(2);
    if (ari) summary = `Expect an ARI of about ${ari} against an expert's classes, where 1 is the same groups and 0 is chance.`;
  } else if (evidence.length && best?.k > 1) {
    headline = `One cloud, cut into ${best.k} groups`;
    summary = "The rows form no separate groups, so these are cuts through one cloud. They can serve as segments, but other borders may fit about as well.";
  }
  $("verdict").textContent = headline;
  $("summary").textContent = summary;
  $("reasons").replaceChildren(...(recommended?.reasons ?? reasons ?? []).map((reason) => element("li", reason)));
}

function showEvidence({ structure, best, evidence }) {
  $("evidence").hidden = evidence.length < 2;
  $("evidence-title").textContent = structure === "none" ? "How well each number of groups cuts the cloud" : "The evidence for each number of groups";
  const mostSupport = Math.max(...evidence.map((one) => one.support));
  const rows = evidence.map(({ k, support, algorithm }) => {
    const bar = Object.assign(element("div"), { className: "bar" });
    bar.style.width = `${(100 * support) / mostSupport}%`;
    const row = element("tr", ...[k, `${Math.round(100 * support)}%`, bar, algorithm].map((cell) => element("td", cell)));
    row.classList.toggle("chosen", k === best?.k);
    return row;
  });
  $("supports").replaceChildren(...rows);
}

async function open(path, download) {
  const href = URL.createObjectURL(await (await call(path)).blob());
  Object.assign(element("a"), download ? { href, download } : { href, target: "_blank" }).click();
}

$("file").onchange = guarded((event) => upload(event.target.files[0]));
$("drop").ondrop = guarded((event) => ($("drop").classList.remove("over"), upload(event.dataTransfer.files[0])));
$("drop").ondragover = (event) => (event.preventDefault(), $("drop").classList.add("over"));
$("drop").ondragleave = () => $("drop").classList.remove("over");
$("start").onclick = guarded(sweep);
$("cancel").onclick = guarded(() => call(`v1/jobs/${job.id}/cancel`, { method: "POST" }));
$("report").onclick = guarded(() => open(`v1/jobs/${job.id}/report`));
$("save").onclick = guarded(() => open(`v1/jobs/${job.id}/report`, "report.html"));
$("labels").onclick = guarded(() => open(`v1/clusterings/${job.result.best.clustering_id}/labels?names=true`, "labels.csv"));
