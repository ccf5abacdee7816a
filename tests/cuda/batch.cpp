// Planning, frames, and both paths.
#include <algorithm>
#include <array>
#include <random>
#include <string>
#include <type_traits>
#include <vector>

#include <doctest/doctest.h>

#include <pciekit/cuda/decompress.hpp>
#include <pciekit/sim/cuda/fake_driver.hpp>

#include "cuda/samples.hpp"

namespace pciekit::cuda::batch_tests {
using namespace test::streams;
using sim::CudaModel;
using sim::FakeDriver;

static_assert(!std::is_constructible_v<Plan, std::span<const Chunk>>, "trust has no default");

constexpr Options or_cpu{.fallback = Fallback::cpu};

Result run_one(const FakeDriver& fake, const Chunk& chunk, Trust trust,
               const Options& options = {}) {
  return decompress(fake.probe(), {&chunk, 1}, trust, options);
}

std::string round_trip(Format format, const std::string& packed, Trust trust = Trust::trusted) {
  return text_of(run_one(FakeDriver(), {format, bytes(packed)}, trust).read(0));
}

/// The error for `bad` as the second of three chunks, which the engine must never have seen.
ChunkError refusal(const Chunk& bad, Trust trust, const CudaModel& model = CudaModel::b200()) {
  const FakeDriver fake(model);
  const Sample good(Format::snappy, "good");
  const std::array chunks{good.chunk(), bad, good.chunk()};
  auto error = thrown<ChunkError>([&] { decompress(fake.probe(), chunks, trust); });
  CHECK(error.chunk() == 1);
  CHECK(mentions(error.what(), "chunk 1: "));
  CHECK(std::ranges::count(fake.calls(), "cuMemBatchDecompressAsync") == 0);
  CHECK(std::ranges::count(fake.calls(), "cuMemCreate") == 0);
  return error;
}

void check_outputs(const Result& result, const std::vector<Sample>& samples) {
  REQUIRE(result.extents.size() == samples.size());
  for (std::size_t i = 0; i < samples.size(); ++i) {
    CAPTURE(i);
    CHECK((text_of(result.read(i)) == samples[i].text));
  }
}

TEST_CASE("every format round-trips through every kind of buffer on the fake B200") {
  const FakeDriver fake;
  const auto chunks = chunks_of(mixed_samples());
  for (const auto kind : memory_kinds) {
    for (const auto trust : {Trust::trusted, Trust::untrusted}) {
      CAPTURE(to_string(kind));
      const auto result = decompress(fake.probe(), chunks, trust, {.placement = {kind, kind}});
      CHECK(result.path == Path::engine);
      CHECK(mentions(result.reason, "simulated"));
      CHECK(result.buffer->memory() == kind);
      check_outputs(result, mixed_samples());
    }
  }
  CHECK(fake.leaks().empty());
}

TEST_CASE("without an engine the CPU runs only if allowed, and the result says why") {
  const auto chunks = chunks_of(mixed_samples());
  const std::pair<Probe, const char*> machines[] = {
      {FakeDriver(CudaModel::h100()).probe(), "has no Decompression Engine"},
      {FakeDriver(CudaModel::old_driver()).probe(), "offers CUDA 12.2"},
      {FakeDriver(CudaModel::b200(0)).probe(), "no GPU"},
      {probe("/nowhere/libcuda.so.1"), "no NVIDIA driver"}};
  for (const auto& machine : machines) {
    const Probe& found = machine.first;
    CHECK(thrown<Unavailable>([&] { decompress(found, chunks, Trust::trusted); }).status() ==
          found.status);
    for (const auto trust : {Trust::trusted, Trust::untrusted}) {
      const auto result = decompress(found, chunks, trust, or_cpu);
      CHECK(result.path == Path::cpu);
      CHECK(mentions(result.reason, machine.second));
      CHECK(result.buffer.has_value() == !found.gpus.empty());
      check_outputs(result, mixed_samples());
    }
  }
}

TEST_CASE("outputs are packed in order, or aligned on request") {
  const std::vector<Sample> samples{{Format::lz4, "abc"}, {Format::snappy, "de"}};
  const auto chunks = chunks_of(samples);
  CHECK(Plan(chunks, Trust::trusted).extents()[1].offset == 3);
  const auto result = decompress(FakeDriver().probe(), chunks, Trust::trusted, {.alignment = 256});
  CHECK(result.extents[1].offset == 256);
  check_outputs(result, samples);
  CHECK_THROWS_AS(Plan(chunks, Trust::trusted, nullptr, 3), InputError);
  CHECK(decompress(FakeDriver().probe(), {}, Trust::trusted).extents.empty());
}

TEST_CASE("a batch takes three allocations and the same driver calls, however many chunks") {
  // The second is too short to compress, so its frame stores it.
  const std::array samples{Sample(Format::lz4, prose(100)), Sample(Format::lz4_frame, "odd")};
  const auto calls_for = [&](std::size_t count) {
    const FakeDriver fake;
    std::vector chunks(count, samples[0].chunk());
    chunks.insert(chunks.end(), count, samples[1].chunk());
    Batch batch(Gpu(fake.probe()), Plan(chunks, Trust::trusted));
    batch.run();
    CHECK(std::ranges::count(fake.leaks(), "allocation") == 3);
    return fake.calls();
  };
  CHECK(calls_for(1) == calls_for(20'000));
}

TEST_CASE("what the engine cannot take is named, and the CPU takes it if allowed") {
  const auto falls_back = [](const Chunk& chunk, const std::string& text, const CudaModel& model) {
    for (const auto trust : {Trust::trusted, Trust::untrusted}) {
      const auto result = run_one(FakeDriver(model), chunk, trust, or_cpu);
      CHECK(result.path == Path::cpu);
      CHECK(mentions(result.reason, "chunk 0: "));
      CHECK((text_of(result.read(0)) == text));
    }
    return refusal(chunk, Trust::trusted, model).fault();
  };
  const Sample longest(Format::snappy, std::string(4 << 20, 'a'));
  CHECK(run_one(FakeDriver(), longest.chunk(), Trust::trusted).path == Path::engine);
  const Sample oversized(Format::snappy, longest.text + 'a');
  CHECK(falls_back(oversized.chunk(), oversized.text, CudaModel::b200()) == Fault::oversized);

  const auto text = prose(200'000);
  const auto linked = encoded_by("lz4 -B4 -BD", text);
  CHECK(falls_back({Format::lz4_frame, bytes(linked)}, text, CudaModel::b200()) ==
        Fault::unsupported_format);

  auto without_lz4 = CudaModel::b200();
  without_lz4.gpus[0].engine.algorithm_mask = 0b011;
  const Sample lz4(Format::lz4, text);
  CHECK(falls_back(lz4.chunk(), text, without_lz4) == Fault::unsupported_algorithm);
}

TEST_CASE("a stream that cannot be unwrapped says why") {
  const auto fault = [](Format format, const std::string& packed,
                        std::optional<std::size_t> size = {}) {
    return refusal({format, bytes(packed), size}, Trust::trusted).fault();
  };
  const auto text = prose(500);
  CHECK(fault(Format::deflate, encode(Format::deflate, text)) == Fault::size_needed);
  CHECK(fault(Format::zlib, "\x78\xbb dictionary", 5) == Fault::unsupported_format);
  CHECK(fault(Format::lz4_frame, encoded_by("lz4 -l", text)) == Fault::unsupported_format);
  CHECK(fault(Format::snappy, encode(Format::snappy, text), 501) == Fault::corrupt);
  CHECK(fault(Format::snappy, "\xff\xff\xff\x7f.") == Fault::corrupt);
  CHECK(fault(Format::deflate, encode(Format::deflate, text), 0) == Fault::corrupt);
  CHECK(fault(Format::lz4, encode(Format::lz4, text), SIZE_MAX) == Fault::corrupt);
  CHECK(fault(Format::gzip, encode(Format::gzip, text) + std::string(512, 0)) == Fault::corrupt);
  for (const auto format : formats) CHECK(fault(format, "", 0) == Fault::corrupt);
  for (const auto format : {Format::gzip, Format::zlib, Format::snappy_frame, Format::lz4_frame}) {
    CHECK(fault(format, text, 500) == Fault::corrupt);
  }
}

TEST_CASE("concatenated gzip members and LZ4 frames come out whole") {
  const auto first = prose(90'000);
  const auto second = prose(10, 2);
  const auto members = encoded_by("gzip", first) + encoded_by("gzip -n -1", second);
  CHECK((round_trip(Format::gzip, members) == first + second));
  const std::array chunks{Chunk{Format::gzip, bytes(members)}};
  CHECK(thrown<ChunkError>([&] { return Plan(chunks, Trust::trusted); }).fault() ==
        Fault::codecs_needed);

  const auto skippable = std::string("\x53\x2a\x4d\x18") + little_endian(3, 4) + "abc";
  const auto frames = encoded_by("lz4 -B4 -BX --content-size", first) + skippable +
                      encoded_by("lz4 -9 --no-frame-crc", second) + skippable;
  CHECK((round_trip(Format::lz4_frame, frames) == first + second));
  CHECK((round_trip(Format::lz4_frame, frames, Trust::untrusted) == first + second));
}

TEST_CASE("BGZF members are parted by their headers, without decoding") {
  const auto member = [](const std::string& text) {
    const auto rest = encode(Format::gzip_member, text).substr(10);
    return std::string("\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0", 16) +
           little_endian(18 + rest.size() - 1, 2) + rest;
  };
  const auto file = member("first, ") + member("second") + member("");
  const std::array chunks{Chunk{Format::gzip, bytes(file)}};
  CHECK(Plan(chunks, Trust::trusted).block_count() == 3);
  CHECK(round_trip(Format::gzip, file, Trust::untrusted) == "first, second");
}

TEST_CASE("streams recorded from bgzip and from the Rust snap crate's framing encoder decode") {
  const auto from_hex = [](std::string_view digits) {
    std::string data;
    for (; !digits.empty(); digits.remove_prefix(2)) {
      data += static_cast<char>(parse_hex<unsigned>(digits.substr(0, 2)).value());
    }
    return data;
  };
  const std::string text = "link link link link link link link link link lane";
  const auto bgzf = from_hex(
      "1f8b08040000000000ff0600424302002600cbc9cccb56c8219648cc4b0500b2a6cc5231000000"
      "1f8b08040000000000ff0600424302001b0003000000000000000000");
  CHECK(round_trip(Format::gzip, bgzf, Trust::untrusted) == text);
  const auto framed = from_hex("ff060000734e61507059001200000f3eab1631106c696e6b20a2050008616e65");
  CHECK(round_trip(Format::snappy_frame, framed, Trust::untrusted) == text);
}

TEST_CASE("a gzip size that may have wrapped at 4 GiB is not believed, even if trusted") {
  const auto header = encode(Format::gzip_member, "").substr(0, 10);
  const auto member = header + std::string(4'170'000, '\xff') + little_endian(1000ULL << 32, 8);
  CHECK(refusal({Format::gzip_member, bytes(member)}, Trust::trusted).fault() == Fault::corrupt);
}

TEST_CASE("Snappy's frame checksum is CRC-32C, masked") {
  constexpr std::uint32_t check_value = 0xe3069283;  // Of "123456789", as catalogued for CRC-32C.
  CHECK(detail::masked_crc32c(bytes("123456789")) ==
        (check_value >> 15 | check_value << 17) + 0xa282ead8);
}

TEST_CASE("an untrusted chunk that is corrupt never reaches the engine") {
  for (const auto format : formats) {
    CAPTURE(static_cast<int>(format));
    Sample sample(format, prose(3000));
    sample.packed.resize(sample.packed.size() - 9);
    CHECK(refusal({format, bytes(sample.packed), 3000}, Trust::untrusted).fault() ==
          Fault::corrupt);
  }
  // Stored bytes decode whatever they are, so only a checksum can tell.
  for (const auto format : {Format::gzip, Format::zlib, Format::snappy_frame, Format::lz4_frame}) {
    Sample sample(format, noise(3000));
    sample.packed[1500] ^= 1;
    CHECK(mentions(refusal(sample.chunk(), Trust::untrusted).what(), "hecksum"));
    CHECK_THROWS_AS(
        run_one(FakeDriver(CudaModel::h100()), sample.chunk(), Trust::untrusted, or_cpu),
        ChunkError);
  }
  const auto zero_offset = std::string("\x14z\0\0\xc0", 5) + "twelve bytes";
  CHECK(refusal({Format::lz4, bytes(zero_offset), 21}, Trust::untrusted).fault() == Fault::corrupt);
  CHECK_THROWS_AS(Plan({}, Trust::untrusted), Refused);
}

TEST_CASE("a trusted chunk that is corrupt shows in the size produced") {
  const FakeDriver fake;
  const Sample good(Format::deflate, prose(3000));
  const std::array chunks{good.chunk(), Chunk{Format::deflate, bytes(good.packed), 2999},
                          good.chunk()};
  const auto error =
      thrown<ChunkError>([&] { decompress(fake.probe(), chunks, Trust::trusted, or_cpu); });
  CHECK(error.chunk() == 1);
  CHECK(error.fault() == Fault::wrong_size);
  CHECK(mentions(error.what(), "3000 bytes instead of 2999"));
  // As the last chunk it runs off the output, which is what `Trust` is about.
  CHECK(thrown<DriverError>([&] { run_one(fake, chunks[1], Trust::trusted); }).result() ==
        CUDA_ERROR_ILLEGAL_ADDRESS);
  CHECK(fake.leaks().empty());
}

TEST_CASE("a batch that the driver rejects or drops is not reported as done") {
  const FakeDriver fake;
  const std::vector<Sample> samples{
      {Format::lz4, "a"}, {Format::snappy, "b"}, {Format::snappy, "c"}};
  const auto chunks = chunks_of(samples);
  Batch batch(Gpu(fake.probe()), Plan(chunks, Trust::trusted));
  CHECK_THROWS_AS(batch.wait(), Refused);
  batch.run();
  auto& submit = fake.table()->batch_decompress_async.function;
  submit = [](auto...) { return CUDA_SUCCESS; };
  CHECK(thrown<ChunkError>([&] { batch.run(); }).fault() == Fault::wrong_size);
  submit = [](auto, auto, auto, std::size_t* culprit, auto) {
    *culprit = 1;
    return CUDA_ERROR_INVALID_VALUE;
  };
  CHECK(thrown<ChunkError>([&] { batch.run(); }).chunk() == 2);
  CHECK_THROWS_AS(batch.wait(), Refused);
}

TEST_CASE("failing every driver call in turn leaks nothing, and gives no wrong bytes") {
  const std::vector<Sample> samples{{Format::deflate, prose(99)}, {Format::snappy_frame, "stored"}};
  const auto chunks = chunks_of(samples);
  for (const auto kind : memory_kinds) {
    std::size_t errors = 0;
    for (std::size_t call = 0;; ++call) {
      CAPTURE(to_string(kind));
      CAPTURE(call);
      FakeDriver fake;
      fake.fail_call(call);
      try {
        const Gpu gpu(fake.probe());
        const auto result = decompress(gpu, chunks, Trust::trusted, {.placement = {kind, kind}});
        CHECK(explain(gpu, result.buffer->region()).obstacle == Obstacle::none);
        check_outputs(result, samples);
      } catch (const Error& error) {
        CHECK(mentions(error.what(),
                       std::string(fake.calls()[call]) + " failed: CUDA_ERROR_UNKNOWN"));
        ++errors;
      }
      CHECK(fake.leaks().empty());
      if (call >= fake.calls().size()) break;  // That run met no failure.
    }
    CHECK(errors > 30);
  }
}

TEST_CASE("whatever damage passes validation, the engine and the CPU agree on it") {
  const FakeDriver fake;
  const Gpu gpu(fake.probe());
  const auto no_gpu = FakeDriver(CudaModel::b200(0)).probe();
  std::mt19937 random(42);
  int accepted = 0;
  for (const auto format : formats) {
    const Sample original(format, prose(300));
    for (int round = 0; round < 150; ++round) {
      auto sample = original;
      auto& packed = sample.packed;
      packed[random() % packed.size()] = static_cast<char>(random());
      if (random() % 4 == 0) packed.resize(random() % packed.size());
      // An exact allocation, so that a sanitizer sees any read past it.
      const std::vector<char> exact(packed.begin(), packed.end());
      const std::array chunks{Chunk{format, std::as_bytes(std::span(exact)), sample.chunk().size}};
      std::vector<std::byte> expected;
      try {
        expected = decompress(no_gpu, chunks, Trust::untrusted, or_cpu).read(0);
      } catch (const ChunkError&) {
        CHECK(thrown<ChunkError>([&] { decompress(gpu, chunks, Trust::untrusted); }).fault() !=
              Fault::wrong_size);
        continue;
      }
      CHECK((decompress(gpu, chunks, Trust::untrusted).read(0) == expected));
      ++accepted;
    }
  }
  CHECK(accepted > 50);
}

}  // namespace pciekit::cuda::batch_tests
