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
    const start = (program) => spawnSync(program, command.slice(1), { input: JSON.stringify(payload), encoding: "utf8" });
    const answer = start(command[0]);
    if (answer.error?.code !== "ENOENT") return answer;
    // Guard is not on this PATH, but `guard init` has noted where it is.
    const noted = spawnSync("git", ["config", "guard.directory"], { cwd: directory, encoding: "utf8" });
    return noted.status === 0 ? start(`${noted.stdout.trimEnd()}guard`) : answer;
  };
  const told = (answer) => answer.status === 0 && JSON.parse(answer.stdout).hookSpecificOutput?.additionalContext;

  // An MCP server's tool is called SERVER_TOOL. Servers can be added at any time.
  const serverOf = async (tool) => {
    if (!tool.includes("_")) return;
    const servers = Object.keys((await client.mcp.status({ throwOnError: true })).data);
    return servers.find((server) => tool.startsWith(`${server.replace(/[^\w-]/g, "_")}_`));
  };
  // Nothing for a tool that is no concern of guard's.
  const askOfCall = async (event, { tool, sessionID, callID }, args) => {
    const server = tools.includes(tool) ? undefined : await serverOf(tool);
    if (!server && !tools.includes(tool)) return;
    return ask(event, sessionID, { tool_name: tool, tool_input: args, tool_use_id: callID, mcp_server: server });
  };

  return {
    "tool.execute.before": async (input, output) => {
      const answer = await askOfCall("tool.execute.before", input, output.args);
      // As under most hosts, those who have not installed guard can still work.
      if (!answer || answer.status === 0 || answer.error?.code === "ENOENT") return;
      throw new Error(answer.stderr || `guard could not judge this call: ${answer.error ?? answer.signal}`);
    },
    "tool.execute.after": async (input, output) => {
      const answer = await askOfCall("tool.execute.after", input, input.args);
      const text = answer && told(answer);
      if (!text) return;
      // An MCP server's result is a list of parts.
      if (Array.isArray(output.content)) output.content.push({ type: "text", text });
      else output.output += `\n\n${text}`;
    },
    "shell.env": async ({ sessionID, callID }, output) => {
      if (!callID) return;
      Object.assign(output.env, { GUARD_OPENCODE_SESSION: await rootOf(sessionID), GUARD_OPENCODE_CALL: callID });
    },
    "chat.message": async ({ sessionID }, { message, parts }) => {
      // Synthetic parts are opencode's own, such as an attached file's content or a background task's result.
      const written = parts.filter((part) => !part.synthetic);
      if (written.length === 0) return;
      const prompt = written.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n");
      const text = told(await ask("chat.message", sessionID, { prompt }));
      // Parts are kept in the order of their ids.
      const id = `${parts.at(-1).id}g`;
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    },
    event: async ({ event: { type, properties } }) => {
      if (type === "session.created") sessions.set(properties.info.id, properties.info);
      if (type === "session.created" || type === "session.idle") {
        await ask(type, properties.sessionID ?? properties.info.id);
      }
    },
  };
};
