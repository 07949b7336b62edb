// The server holds a listener's place and ratings. This browser keeps only their tokens.

const SCALES = {
  mos: {
    question: "How natural does this speech sound?",
    advice: "Judge how like a real person's speech it is, and not what is said.",
    labels: ["Excellent", "Good", "Fair", "Poor", "Bad"],
    played: ["clip"],
  },
  smos: {
    question: "How similar is the clip's voice to the reference's?",
    advice: "Judge only who is speaking, and not the words or the sound quality.",
    labels: ["Extremely", "Very", "Moderately", "Slightly", "Not at all"].map((l) => `${l} similar`),
    played: ["prompt", "clip"],
  },
};

const $ = (id) => document.getElementById(id);
const KEPT = `listener at ${location.pathname}`;
const heard = new Set(); // the parts of this trial that have played to their end
let token; // of the person who said that it is them
let enrolled; // a new listener's token, for a second press of Start after a fault
let parts;
let trial; // the number of the one that is shown
let busy = false;

async function ask(path, method = "GET", content = undefined) {
  const headers = { "Content-Type": "application/json" };
  const signal = AbortSignal.timeout(120_000);
  const response = await fetch(path, { method, headers, signal, body: JSON.stringify(content) });
  if (!response.ok) throw response;
  return response;
}

/** Run one step at a time. One that fails leaves the page as it was, to be tried again. */
async function attempt(step) {
  if (busy) return;
  busy = true;
  try {
    await step();
    $("error").textContent = "";
  } catch (error) {
    $("error").textContent =
      error.status === 403
        ? (await error.json()).detail
        : "The server did not answer. Your earlier ratings are safe. Try again, or reload later.";
    $("error").scrollIntoView({ block: "nearest" });
  } finally {
    busy = false;
  }
}

function show(id) {
  if (id !== "trial") for (const part of ["prompt", "clip"]) $(part).pause();
  for (const form of document.forms) form.hidden = form.id !== id;
}

function play(part) {
  $(part === "clip" ? "prompt" : "clip").pause();
  $(part).currentTime = 0;
  $(part).play().catch(() => {}); // a browser may wait for a press of the button
}

const kept = () => localStorage.getItem(KEPT)?.split(" ").filter(Boolean) ?? [];
const forget = (own) => localStorage.setItem(KEPT, kept().filter((other) => other !== own).join(" "));

/** Ask who is there, as people share a browser. Those who began in it may go on. */
async function welcome() {
  const buttons = [];
  for (const own of kept()) {
    const place = await ask(`listeners/${own}`).then(
      (response) => response.json(),
      (error) => (error.status === 404 ? {} : Promise.reject(error)), // an earlier copy of the test
    );
    if (!place.trial) continue;
    const textContent = `Go on as listener ${place.listener}, from clip ${place.trial} of ${place.trials}`;
    const onclick = () => attempt(() => ((token = own), showNext()));
    buttons.push(Object.assign(document.createElement("button"), { type: "button", textContent, onclick }));
  }
  $("returning").replaceChildren(...buttons);
  $("start").textContent = buttons.length ? "Start as a new listener" : "Start";
  enrolled = null;
  $("welcome").reset();
  show("welcome");
}

async function showNext() {
  const place = await (await ask(`listeners/${token}`)).json();
  if (place.trial === null) {
    forget(token);
    $("listener").textContent = place.listener;
    return show("thanks");
  }
  const { question, advice, labels, played } = SCALES[place.scale];
  const download = async (part) => (await ask(`listeners/${token}/${place.trial}/${part}`)).blob();
  const blobs = await Promise.all(played.map(download)); // whole, so that no clip stalls
  parts = played;
  heard.clear();
  parts.forEach((part, index) => {
    URL.revokeObjectURL($(part).src);
    $(part).src = URL.createObjectURL(blobs[index]);
  });
  trial = place.trial;
  $("count").textContent = `Clip ${trial} of ${place.trials}`;
  $("leave").textContent = `You are listener ${place.listener}. Take a break, or let another person start`;
  $("done").value = (trial - 1) / place.trials;
  $("question").textContent = question;
  $("advice").textContent = advice;
  $("scores").querySelectorAll("span").forEach((span, index) => (span.textContent = labels[index]));
  $("play-prompt").hidden = !parts.includes("prompt");
  $("scores").disabled = true;
  $("trial").reset();
  show("trial");
  scrollTo(0, 0);
  play(parts[0]);
}

function onSubmit(id, step) {
  $(id).onsubmit = (event) => {
    event.preventDefault();
    attempt(step);
  };
}

onSubmit("welcome", async () => {
  token = enrolled ??= await (await ask("listeners", "POST", { name: $("name").value })).json();
  localStorage.setItem(KEPT, [...new Set([...kept(), token])].join(" "));
  await showNext();
});
onSubmit("trial", async () => {
  const score = +$("trial").elements.score.value;
  $("scores").disabled = true; // so that what is shown is what is saved
  try {
    await ask(`listeners/${token}/${trial}`, "PUT", { score });
    await showNext();
  } catch (error) {
    $("scores").disabled = false;
    throw error;
  }
});
onSubmit("thanks", welcome);
$("leave").onclick = () => attempt(welcome);

for (const part of ["prompt", "clip"]) {
  const [audio, button] = [$(part), $(`play-${part}`)];
  const label = () => {
    button.textContent = `${audio.paused ? "Play" : "Playing"} ${button.dataset.label}`;
    button.classList.toggle("primary", !audio.paused);
  };
  for (const event of ["play", "pause", "loadstart"]) audio.addEventListener(event, label);
  button.onclick = () => play(part);
  audio.onended = () => {
    heard.add(part);
    const unheard = parts.find((other) => !heard.has(other));
    if (unheard) play(unheard);
    else if (!busy) $("scores").disabled = false;
  };
}

addEventListener("keydown", ({ key }) => {
  if ($("trial").hidden || $("scores").disabled || !/^[1-5]$/.test(key)) return;
  $("trial").elements.score.value = key;
  $("next").focus();
});

attempt(welcome);
