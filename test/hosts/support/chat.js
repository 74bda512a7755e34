import { until } from '../../support/until.js';

/**
 * One conversation of a host with the mock model, as the test sees it: which tools the model is offered, and what
 * it is told when it calls one. `program` is the running host.
 */
export async function chatWith(model, workstation, start) {
  let next = model.turns.length;
  const program = await start();
  const log = () => `${workstation.output}${program.screen?.() ?? ''}`;
  const nextTurn = async () => {
    await until(
      () => model.turns[next] || Number.isInteger(program.exitCode),
      () => `the host to ask its model:\n${log()}`,
      90_000,
    );
    if (!model.turns[next]) throw new Error(`The host exited:\n${log()}`);
    return model.turns[next++];
  };
  let turn = await nextTurn();
  return {
    program,
    tools: async () => turn.tools,
    /** Hosts prefix a tool's name, and some shorten runs of underscores in it. */
    async call(name, args = {}) {
      const offered = turn.tools.find((tool) => isNamed(tool, name));
      if (!offered) throw new Error(`The model is not offered ${name}, only ${turn.tools}:\n${log()}`);
      turn.call(offered, args);
      turn = await nextTurn();
      return turn.result;
    },
    async end() {
      turn.say('Done.');
      await program.exited;
      await program.stop();
    },
  };
}

export function isNamed(offered, name) {
  return offered.replaceAll('__', '_').endsWith(name.replaceAll('__', '_'));
}
