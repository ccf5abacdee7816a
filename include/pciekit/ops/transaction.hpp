// Changes made all or not at all, and undone later.
#pragma once

#include <algorithm>
#include <cstdint>
#include <exception>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <pciekit/ops/change.hpp>
#include <pciekit/ops/journal.hpp>
#include <pciekit/ops/setting.hpp>
#include <pciekit/pci/machine.hpp>

namespace pciekit {

/// A change that is still in force, and why it could not be taken back.
struct Stranded {
  Change change;
  std::string cause;
};

inline std::string to_string(const Stranded& left) {
  const auto* saved = std::get_if<RegisterChange>(&left.change.what);
  const std::string what = saved != nullptr && saved->before == saved->after
                               ? to_string(left.change.address) + ": " + detail::target_text(*saved)
                               : to_string(inverse(left.change));
  return "Could not put back " + what + " (" + left.cause + ')';
}

struct Applied {
  std::vector<Change> changed;  ///< Made and read back. One that already held is not among them.
  /// Where a journal of an earlier boot went, if one was in the way.
  std::optional<std::string> stale_journal = std::nullopt;
};

struct Undone {
  std::vector<Change> restored;    ///< From the value found to the original, each read back.
  std::vector<Stranded> stranded;  ///< The journal keeps these, for another try.
  std::vector<Change> dropped;     ///< Entries for hardware that is no longer there.
};

/// An apply or an undo failed. The message gives the cause, and what is left changed.
class TransactionFailed : public Error {
 public:
  TransactionFailed(const std::string& cause, int error_number, Undone undone)
      : Error(cause + summary(undone)), error_number_(error_number), undone_(std::move(undone)) {}

  /// That of the access which failed, such as `EPERM` under lockdown; else 0.
  [[nodiscard]] int error_number() const { return error_number_; }
  [[nodiscard]] const Undone& undone() const { return undone_; }

 private:
  static std::string summary(const Undone& undone) {
    if (undone.restored.empty() && undone.stranded.empty()) return "\nNothing was changed.";
    std::string text;
    for (const Change& change : undone.restored) text += "\nPut back " + to_string(change);
    for (const Stranded& left : undone.stranded) text += '\n' + to_string(left);
    return text + (undone.stranded.empty() ? "\nNothing is left changed."
                                           : "\nThe journal keeps what is left, for an undo.");
  }

  int error_number_;
  Undone undone_;
};

/// What `undo` does with entries for a function that is gone, or is now another kind of device.
enum class OtherHardware : std::uint8_t { refuse, drop };

namespace detail {

inline std::string boot_id_of(Machine& machine) {
  return machine.attribute(machine_attribute::boot_id).value_or("");
}

inline std::vector<Change> entries_of(Machine& machine, const Journal& journal) {
  JournalRecord record = journal.read();
  if (!record.changes.empty() && record.boot_id != boot_id_of(machine)) {
    throw Refused(journal.where() +
                  " is from another boot, whose changes ended with it: there is nothing to undo");
  }
  return std::move(record.changes);
}

/// Why `change` does not belong to this machine, or nothing.
inline std::optional<std::string> mismatch(Machine& machine, const Change& change) {
  const auto function = machine.find(change.address);
  if (!function) return to_string(change.address) + ": there is no such function now";
  const Identity found = function->identity();
  if (found == change.identity) return std::nullopt;
  const auto text = [](Identity id) {
    return to_string(id) + " of class " + hex(id.class_code, 6);
  };
  return to_string(change.address) + ": it was " + text(change.identity) + " and is now " +
         text(found);
}

/// Adds `change` to `entries`. Bits and attributes that they have already keep their originals.
inline void record(std::vector<Change>& entries, const Change& change) {
  const auto entry =
      std::ranges::find_if(entries, [&](const Change& old) { return same_target(old, change); });
  if (entry == entries.end()) {
    entries.push_back(change);
  } else if (auto* old = std::get_if<RegisterChange>(&entry->what)) {
    const auto& next = std::get<RegisterChange>(change.what);
    old->before = with_bits(old->before, next.mask & ~old->mask, next.before);
    old->after = with_bits(old->after, next.mask, next.after);
    old->mask |= next.mask;
    old->zeroed = (old->zeroed | next.zeroed) & ~old->mask;
  } else {
    std::get<AttributeChange>(entry->what).after = std::get<AttributeChange>(change.what).after;
  }
}

/// The registers that a reset saved rest on each other. Over a BAR that is wrong, neither Command
/// nor the driver may come back.
inline void require_sound_base(const Change& change, std::span<const Stranded> stranded) {
  const auto undermines = [&](const Stranded& left) {
    return left.change.address == change.address && is_register(left.change) &&
           !changes_anything(left.change);
  };
  if ((is_register(change) || is_driver(change)) && std::ranges::any_of(stranded, undermines)) {
    throw Refused("a register before it did not take its value");
  }
}

/// Takes back as many of `changes` as it can, the last first.
inline Undone take_back(Machine& machine, std::span<const Change> changes) {
  Undone undone;
  for (auto change = changes.rbegin(); change != changes.rend(); ++change) {
    try {
      const Function function = machine.at(change->address);
      const Change step = as_found(function, inverse(*change));
      if (!changes_anything(step)) continue;
      require_no_other_driver(*change, step);
      require_sound_base(*change, undone.stranded);
      make(function, step);
      undone.restored.push_back(step);
    } catch (const std::exception& error) {
      undone.stranded.insert(undone.stranded.begin(), {*change, error.what()});
    }
  }
  return undone;
}

/// Leaves `journal` with `kept`, after the entries that could not be taken back.
inline void keep_stranded(Machine& machine, Journal& journal, std::span<const Stranded> stranded,
                          std::span<const Change> kept = {}) {
  JournalRecord left{boot_id_of(machine), {}};
  for (const Stranded& entry : stranded) left.changes.push_back(entry.change);
  left.changes.insert(left.changes.end(), kept.begin(), kept.end());
  journal.write(left);
}

/// The changes as they start from the machine's state. Throws `Refused` unless that is the state
/// before or after each.
inline std::vector<Change> checked(Machine& machine, std::span<const Change> changes) {
  std::vector<Change> steps;
  for (const Change& change : changes) {
    if (const auto flaw = flaw_in(change); !flaw.empty()) {
      throw Refused(to_string(change) + ": " + std::string(flaw));
    }
    if (const auto cause = mismatch(machine, change)) throw Refused(*cause + "; plan again");
    const bool follows =
        std::ranges::any_of(steps, [&](const Change& step) { return same_target(step, change); });
    steps.push_back(follows ? change : as_found(machine.at(change.address), change));
    require_as_planned(change, steps.back());
  }
  return steps;
}

/// Takes back `attempted`, and leaves the journal with `earlier` and whatever is still changed.
[[noreturn]] inline void roll_back(Machine& machine, Journal& journal, JournalRecord earlier,
                                   std::span<const Change> attempted, const std::exception& error) {
  Undone undone = take_back(machine, attempted);
  for (const Stranded& left : undone.stranded) record(earlier.changes, left.change);
  std::string cause = error.what();
  try {
    journal.write(earlier);
  } catch (const Error& second) {  // The longer journal that stays is still safe to undo.
    cause += std::string("\nAlso, ") + second.what();
  }
  const auto* access = dynamic_cast<const AccessError*>(&error);
  throw TransactionFailed(cause, access != nullptr ? access->error_number() : 0, std::move(undone));
}

}  // namespace detail

/// Makes `changes` in order, after `journal` has them on disk, and reads each back.
///
/// Throws `Refused` or `Unreadable`, with nothing written, unless each starts from its `before` or
/// already holds. If a write fails, it takes back this call's changes and throws
/// `TransactionFailed`. A register costs a read, a write and a read; and one read more if it
/// follows an attribute, because waking a function or changing its driver can rewrite it.
inline Applied apply(Machine& machine, Journal& journal, std::span<const Change> changes) {
  if (changes.empty()) return {};
  journal.lock();
  std::vector<Change> steps = detail::checked(machine, changes);
  Applied applied;
  if (std::ranges::none_of(steps, detail::changes_anything)) return applied;

  JournalRecord earlier = journal.read();
  const std::string boot_id = detail::boot_id_of(machine);
  if (!earlier.changes.empty() && earlier.boot_id != boot_id) {
    applied.stale_journal = journal.set_aside();
    earlier.changes.clear();
  }
  earlier.boot_id = boot_id;
  JournalRecord intended = earlier;
  for (const Change& step : steps) detail::record(intended.changes, step);
  journal.write(intended);

  bool disturbed = false;
  for (const Change& planned : steps) {
    try {
      const Function function = machine.at(planned.address);
      const bool still_known = detail::is_register(planned) && !disturbed;
      const Change step = still_known ? planned : detail::as_found(function, planned);
      if (!detail::changes_anything(step)) continue;
      applied.changed.push_back(step);  // First, because a write that fails may have half worked.
      detail::make(function, step);
      disturbed = disturbed || !detail::is_register(planned);
    } catch (const std::exception& error) {
      detail::roll_back(machine, journal, earlier, applied.changed, error);
    }
  }
  return applied;
}

/// The entries that `undo` would take back. Throws `Refused` if they are of another boot.
inline std::vector<Change> undoable(Machine& machine, const Journal& journal) {
  auto entries = detail::entries_of(machine, journal);
  std::erase_if(entries, [](const Change& entry) { return !detail::changes_anything(entry); });
  return entries;
}

/// Gives each entry of `journal` its first original, the last entry first, and empties it.
///
/// Throws `Refused`, with nothing written, for a journal of another boot or other hardware. If an
/// entry cannot be restored, it still restores the others, and then throws `TransactionFailed`.
inline Undone undo(Machine& machine, Journal& journal,
                   OtherHardware other_hardware = OtherHardware::refuse) {
  journal.lock();
  std::vector<Change> ours;
  std::vector<Change> dropped;
  for (const Change& change : detail::entries_of(machine, journal)) {
    const auto cause = detail::mismatch(machine, change);
    if (cause && other_hardware == OtherHardware::refuse) {
      throw Refused(journal.where() + " is for other hardware: " + *cause);
    }
    (cause ? dropped : ours).push_back(change);
  }

  Undone undone = detail::take_back(machine, ours);
  undone.dropped = std::move(dropped);
  detail::keep_stranded(machine, journal, undone.stranded);
  if (!undone.stranded.empty())
    throw TransactionFailed("the undo is incomplete", 0, std::move(undone));
  return undone;
}

}  // namespace pciekit
