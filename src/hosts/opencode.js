// Written by `guard init`, which replaces any edits. It passes opencode's events to `guard hook`.
import { spawnSync } from "node:child_process";

const command = __COMMAND__;
const tools = __TOOLS__;

export const Guard = async ({ client, directory }) => {
  const sessions = new Map();
  const session = async (id) => {
    if (!sessions.has(id)) sessions.set(id, (await client.session.get({ path: { id } }).catch(() => {}))?.data ?? {});
    return sessions.get(id);
  };
  const rootOf = async (id) => {
    const { parentID } = await session(id);
    return parentID ? rootOf(parentID) : id;
  };

  // It blocks, because opencode exits without waiting for an event's handler.
  const ask = async (event, id, fields) => {
    const root = await rootOf(id);
    const subagent = root === id ? {} : { agent_id: id, agent_type: (await session(id)).agent };
    const payload = { opencode: true, hook_event_name: event, cwd: directory, session_id: root, ...subagent, ...fields };
    return spawnSync(command[0], command.slice(1), { input: JSON.stringify(payload), encoding: "utf8" });
  };
  const call = (input, args) => ({ tool_name: input.tool, tool_input: args, tool_use_id: input.callID });

  return {
    "tool.execute.before": async (input, output) => {
      if (!tools.includes(input.tool)) return;
      const answer = await ask("tool.execute.before", input.sessionID, call(input, output.args));
      // As under most hosts, those who have not installed guard can still work.
      if (answer.status === 0 || answer.error?.code === "ENOENT") return;
      throw new Error(answer.stderr || `guard could not judge this call: ${answer.error ?? answer.signal}`);
    },
    "tool.execute.after": async (input, output) => {
      if (!tools.includes(input.tool)) return;
      const answer = await ask("tool.execute.after", input.sessionID, call(input, input.args));
      const told = answer.status === 0 && JSON.parse(answer.stdout).hookSpecificOutput?.additionalContext;
      if (told) output.output += `\n\n${told}`;
    },
    "shell.env": async ({ sessionID, callID }, output) => {
      if (!callID) return;
      Object.assign(output.env, { GUARD_OPENCODE_SESSION: await rootOf(sessionID), GUARD_OPENCODE_CALL: callID });
    },
    "chat.message": async ({ sessionID }) => void (await ask("chat.message", sessionID)),
    event: async ({ event: { type, properties } }) => {
      if (type === "session.created") sessions.set(properties.info.id, properties.info);
      if (type === "session.created" || type === "session.idle") {
        await ask(type, properties.sessionID ?? properties.info.id);
      }
    },
  };
};
