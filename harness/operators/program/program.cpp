#include "harness/operators/program/program.h"

#include "harness/base/json_fields.h"

namespace conform {

CONFORM_JSON_FIELDS(Axis) {
  fields.required("size", self.size);
  fields.required("dimension", self.dimension);
}

CONFORM_JSON_FIELDS(Transform) {
  fields.required("factor", self.factor);
  fields.unless_empty("level", self.level);
  fields.unless_empty("slots", self.slots);
  fields.unless_empty("numbers", self.numbers);
  fields.unless_empty("axis", self.axis);
  fields.unless_empty("seed", self.seed);
  fields.unless_empty("value", self.value);
  fields.unless_empty("shortened", self.shortened);
}

std::string encode_program(const Program& program) {
  nlohmann::json record;
  record["format"] = kProgramFormat;
  record["operator"] = program.op;
  record["dtype"] = program.dtype;
  record["call"] = nlohmann::json::binary(program.call);
  record["seed"] = program.seed;
  record["transforms"] = program.transforms;
  std::string bytes;
  nlohmann::json::to_msgpack(record, bytes);
  return bytes;
}

Program decode_program(std::string_view bytes) {
  const auto record = nlohmann::json::from_msgpack(bytes.data(), bytes.data() + bytes.size(), /*strict=*/true,
                                                   /*allow_exceptions=*/false);
  if (!record.contains("call") || !record["call"].is_binary() ||
      record.value("format", nlohmann::json()) != kProgramFormat) {
    throw InputError("it is not a program of format " + std::to_string(kProgramFormat));
  }
  Program program{.call = record["call"].get_binary()};
  json_fields::read(record, "operator", program.op);
  json_fields::read(record, "dtype", program.dtype);
  json_fields::read(record, "seed", program.seed);
  json_fields::read(record, "transforms", program.transforms);
  return program;
}

}  // namespace conform
