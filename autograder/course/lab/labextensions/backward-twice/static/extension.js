// Keeps a learner's answers and place in JupyterLab. It imports nothing, so it needs no build step.
(() => {
  const RUNS_FROM_THE_TOP = /^notebook:(run-all-cells|run-all-above|restart-run-all|restart-and-run-to-selected)$/;
  const SAVE_DELAY_MS = 1000;
  const savers = new Map(); // for each open notebook, a function that saves what has changed

  const isNotebook = (widget) => Boolean(widget?.context && widget.content?.scrollToItem);
  const outputsOf = (cell) => cell.model.outputs?.toJSON() ?? [];

  // Cells change height as they are drawn, so the view follows this one until the learner does something.
  async function goTo(notebook, index, block) {
    if (index < 0) return;
    notebook.deselectAll();
    notebook.activeCellIndex = index;
    await notebook.scrollToItem(index, block);
    const { node } = notebook.widgets[index];
    const observer = new ResizeObserver(() => node.scrollIntoView({ block }));
    const stop = () => observer.disconnect();
    for (const cell of notebook.widgets) observer.observe(cell.node);
    for (const event of ["keydown", "pointerdown", "wheel"]) {
      window.addEventListener(event, stop, { capture: true, once: true, passive: true });
    }
    notebook.activeCellChanged.connect(stop);
  }

  // A short autosave interval would not do: two saves that overlap look like a change on disk.
  function keepSaved(context, isAutosaveOn) {
    const save = context.save.bind(context);
    let queue = Promise.resolve();
    context.save = () => (queue = queue.then(save, save));

    // Not the model's `dirty`, which a save clears even if an edit came while it was under way.
    let changed = false;
    let timer;
    function saveChanges() {
      if (changed && !context.isDisposed && context.contentsModel.writable) context.save();
      changed = false;
      return queue.catch(console.error);
    }
    context.model.contentChanged.connect(() => {
      changed = true;
      clearTimeout(timer);
      if (isAutosaveOn()) timer = setTimeout(saveChanges, SAVE_DELAY_MS);
    });
    savers.set(context, saveChanges);
    context.disposed.connect(() => savers.delete(context));
  }

  // Run All leaves the view at the end of the notebook, however early it stopped.
  function showWhatStopped(notebook) {
    const failed = (cell) => outputsOf(cell).some((output) => output.output_type === "error");
    return goTo(notebook, notebook.widgets.findIndex(failed), "end");
  }

  function showWhereLeftOff(notebook) {
    const isLesson = notebook.widgets.some((cell) => cell.model.id === "install");
    const linkedTo = notebook.activeCellIndex; // or else 0
    const lastRun = notebook.widgets.findLastIndex((cell) => cell.model.executionCount);
    if (isLesson) return goTo(notebook, linkedTo || lastRun, "center");
  }

  function activate({ shell, commands, serviceManager: { sessions } }) {
    const seen = new WeakSet();
    shell.currentChanged.connect(async (_, { newValue: panel }) => {
      if (!isNotebook(panel) || seen.has(panel)) return;
      seen.add(panel);
      await Promise.all([panel.context.ready, panel.revealed]);
      if (!savers.has(panel.context)) keepSaved(panel.context, () => commands.isToggled("docmanager:toggle-autosave"));
      await showWhereLeftOff(panel.content);
    });

    commands.commandExecuted.connect(async (_, { id, result }) => {
      const panel = shell.currentWidget;
      if (!RUNS_FROM_THE_TOP.test(id) || !isNotebook(panel)) return;
      await result;
      await showWhatStopped(panel.content);
    });

    // File > Shut Down waits for this before it stops the server.
    const shutdownAll = sessions.shutdownAll.bind(sessions);
    sessions.shutdownAll = async () => {
      await Promise.all([...savers.values()].map((saveChanges) => saveChanges()));
      return shutdownAll();
    };
  }

  // The form in which JupyterLab loads a prebuilt extension.
  const plugin = { id: "backward-twice:place", autoStart: true, activate };
  window._JUPYTERLAB ??= {};
  window._JUPYTERLAB["backward-twice"] = { init() {}, get: async () => () => ({ __esModule: true, default: plugin }) };
})();
