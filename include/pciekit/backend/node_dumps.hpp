// Files that hold one machine's dump, or those of many as pdsh and clush print them: `NODE: LINE`,
// with the nodes' lines in any mixture.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <pciekit/backend/dump.hpp>

namespace pciekit {

/// Receives each machine of a file, or the reason why it cannot be read.
struct NodeSink {
  std::function<void(const std::string& node, Machine& machine)> machine;
  std::function<void(const std::string& node, const std::string& cause)> failure;
};

namespace dump_limit {
/// The nodes whose dumps have begun and not ended. lspci's output has no end but the file's.
inline constexpr std::size_t open_nodes = 1 << 14;
}  // namespace dump_limit

namespace detail {

/// Removes `NODE: ` from a clean line, and returns the name.
inline std::optional<std::string_view> take_node_name(std::string_view& line) {
  const std::size_t end = line.find_first_of(" \t");
  const std::string_view word = line.substr(0, end);
  if (word.size() < 2 || !word.ends_with(':')) return std::nullopt;
  line.remove_prefix(std::min(word.size() + 1, line.size()));
  return word.substr(0, word.size() - 1);
}

inline bool starts_a_dump(std::string_view line) try {
  return line.starts_with(snapshot::start) || read_title_address(take_word(line));
} catch (const BadLine&) {
  return false;
}

/// What pdsh and clush put before their own messages, which go on `NODE: MESSAGE`.
inline bool is_launcher(std::string_view name) {
  return name == "clush" || name.starts_with("pdsh@");
}

/// Removes the subject from such a message. clush can name several, as `n[3-5] (3): `.
inline std::optional<std::string_view> take_message_subject(std::string_view& line) {
  if (const auto name = take_node_name(line)) return name;
  const std::size_t end = line.find("): ");
  if (end == std::string_view::npos) return std::nullopt;
  const std::string_view names = line.substr(0, line.find(' '));
  line.remove_prefix(end + 3);
  return names;
}

/// What ssh and srun say when all is well.
inline bool is_chatter(std::string_view name, std::string_view line) {
  return name == "Warning" || (name == "srun" && !line.starts_with("error:"));
}

/// A single dump starts with no name before it. Throws `InputError` for gathered output, in which
/// a set of nodes stands between two rules, or before each line.
inline bool has_many_nodes(std::string_view head, const std::string& file) try {
  std::string scratch;
  bool many = false;
  std::size_t lines_since_rule = 2;
  while (!head.empty()) {
    std::string_view line = take_clean_line(head, scratch);
    if (starts_a_dump(line)) return false;
    const bool rule = line.size() >= 15 && line.size() <= 16 &&
                      line.find_first_not_of('-') == std::string_view::npos;
    const auto name = take_node_name(line);
    const bool dump = name && starts_a_dump(line);
    if ((rule && lines_since_rule == 1) ||
        (dump && (contains(*name, "[") || contains(*name, ",")))) {
      throw InputError(printable(file) +
                       ": it is gathered output. Run clush without -b, or pdsh without dshbak");
    }
    lines_since_rule = rule ? 0 : lines_since_rule + 1;
    many = many || dump || (name && is_launcher(*name));
  }
  return many;
} catch (const BadLine&) {
  return false;  // Reading it as one dump will say where.
}

class NodeSplitter {
 public:
  explicit NodeSplitter(const NodeSink& sink) : sink_(&sink) {}

  void feed(std::string_view lines) {
    while (!lines.empty()) {
      std::string_view line = take_clean_line(lines, scratch_);
      auto name = take_node_name(line);
      const bool message = name && is_launcher(*name);
      if (message) name = take_message_subject(line);
      if (!name || is_chatter(*name, line)) continue;
      auto& node = node_named(*name);
      add_line(node, line, message);
      if (node.second.reader) add_rows(node, lines);
    }
  }

  void finish() {
    for (auto& node : nodes_) {
      if (!node.second.ended) end(node);
    }
  }

 private:
  struct State {
    std::unique_ptr<DumpReader> reader;  ///< From the first line of its dump.
    std::string said;                    ///< Its first line before that: an error, most likely.
    bool ended = false;
  };
  using Nodes = std::map<std::string, State, std::less<>>;

  Nodes::value_type& node_named(std::string_view name) {
    const auto found = nodes_.find(name);
    return found != nodes_.end() ? *found : *nodes_.try_emplace(std::string(name)).first;
  }

  void add_line(Nodes::value_type& node, std::string_view line, bool message) {
    auto& [name, state] = node;
    if (state.ended && !line.starts_with(snapshot::start)) return;
    if (message && state.reader) {  // lspci's output has no end to show that it is whole.
      close(state);
      return sink_->failure(name, printable(name) + ": its dump may be cut short: " + cited(line));
    }
    if (message || (!state.reader && !starts_a_dump(line))) {
      if (state.said.empty()) state.said = cited(line);
      return;
    }
    if (!state.reader) {
      if (++open_ > dump_limit::open_nodes) {
        throw BadLine("more nodes are unfinished than the limit of " +
                      std::to_string(dump_limit::open_nodes));
      }
      state = {std::make_unique<DumpReader>(name), {}, false};
    }
    line_.assign(line) += '\n';
    if (pass_on(node, line_) && line == snapshot::end) end(node);
  }

  /// Nearly all lines are rows of hex in runs from one node, and its reader cleans those itself.
  void add_rows(Nodes::value_type& node, std::string_view& lines) {
    constexpr std::size_t longest_row = 64;
    const std::string prefix = node.first + ": ";
    line_.clear();
    while (lines.starts_with(prefix)) {
      const std::string_view rest = lines.substr(prefix.size(), longest_row);
      const std::string_view row = rest.substr(0, rest.find('\n') + 1);
      if (row.size() < 2 || hex_digit(row.front()) >= 16 || row.find('\r') < row.size() - 2) break;
      line_ += row;
      lines.remove_prefix(prefix.size() + row.size());
    }
    if (!line_.empty()) pass_on(node, line_);
  }

  bool pass_on(Nodes::value_type& node, std::string_view text) try {
    node.second.reader->feed(text);
    return true;
  } catch (const InputError& error) {
    close(node.second);
    sink_->failure(node.first, error.what());
    return false;
  }

  std::unique_ptr<DumpReader> close(State& state) {
    state.ended = true;
    if (state.reader) --open_;
    return std::move(state.reader);
  }

  void end(Nodes::value_type& node) {
    auto& [name, state] = node;
    const auto reader = close(state);
    if (!reader)
      return sink_->failure(name, printable(name) + ": it gave no dump, but " + state.said);
    try {
      DumpMachine machine(std::move(*reader).finish());
      sink_->machine(name, machine);
    } catch (const Error& error) {
      sink_->failure(name, error.what());
    }
  }

  const NodeSink* sink_;
  Nodes nodes_;
  std::size_t open_ = 0;
  std::string scratch_;
  std::string line_;
};

}  // namespace detail

/// A file with one dump is a node named after the file; `-` is standard input. An `Error` in
/// reading a node, or from `sink.machine`, goes to `sink.failure` and spares the other nodes. A
/// snapshot is handed over, and forgotten, as soon as it ends.
inline void read_nodes(const std::string& path, const NodeSink& sink) try {
  detail::FilePieces file(path);
  if (!detail::has_many_nodes(file.head(), file.name())) {
    DumpMachine machine = DumpMachine::from_pieces(file);
    return sink.machine(file.name(), machine);
  }
  detail::NodeSplitter splitter(sink);
  try {
    file.for_each([&](std::string_view lines) { splitter.feed(lines); });
  } catch (const detail::BadLine& fault) {
    throw InputError(printable(file.name()) + ": " + fault.what());
  }
  splitter.finish();
} catch (const Error& error) {
  sink.failure(path, error.what());
}

}  // namespace pciekit
