// Failures are exceptions. Absence is `std::optional`, and findings are data.
#pragma once

#include <cerrno>
#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>

#include <pciekit/core/address.hpp>
#include <pciekit/core/text.hpp>

namespace pciekit {

/// A position in bytes within config space or a BAR.
using Offset = std::size_t;

/// The base of all that pciekit throws. Thrown as itself, an operation failed.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An operation was declined before it changed anything.
class Refused : public Error {
 public:
  using Error::Error;
};

/// A file, an address or an expression is malformed, or names nothing.
class InputError : public Error {
 public:
  using Error::Error;
  InputError(std::string_view file, std::size_t line, const std::string& cause)
      : Error(printable(file) + ':' + std::to_string(line) + ": " + cause) {}
};

/// An access to a function failed.
class AccessError : public Error {
 public:
  AccessError(Address address, Offset offset, int error_number, const std::string& cause)
      : Error(to_string(address) + ": " + cause),
        address_(address),
        offset_(offset),
        error_number_(error_number) {}

  [[nodiscard]] Address address() const { return address_; }
  [[nodiscard]] Offset offset() const { return offset_; }
  /// The `errno` value that fits the cause.
  [[nodiscard]] int error_number() const { return error_number_; }

 private:
  Address address_;
  Offset offset_;
  int error_number_;
};

/// The source lacks the bytes, or they make no sense: the answer is "cannot tell".
class Unreadable : public AccessError {
 public:
  using AccessError::AccessError;
};

/// The function reads as all ones: it is gone, powered off or in reset.
class NotResponding : public Unreadable {
 public:
  explicit NotResponding(Address address, Offset offset = 0)
      : Unreadable(address, offset, ENODEV,
                   "not responding: it reads all ones, so it is gone, powered off or in reset") {}
};

/// A write was rejected, or did not take effect.
class WriteFailed : public AccessError {
 public:
  using AccessError::AccessError;
};

/// The function that `text` names. Throws `InputError` where `Address::parse` gives nothing.
inline Address address_of(std::string_view text) {
  if (const auto address = Address::parse(text)) return *address;
  throw InputError(cited(text) +
                   " is not a PCI address: expected [domain:]bus:device.function in hexadecimal, "
                   "with a device up to 1f and a function up to 7, such as 0000:3b:00.0");
}

}  // namespace pciekit
