"""A JSON Schema of the config, for editors. It follows the models, so it cannot go stale.

It checks keys and types. What depends on the data or on other keys is left to pdfunc.
"""

from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from pdfunc.config.schema import Config
from pdfunc.likelihoods import LIKELIHOODS
from pdfunc.likelihoods.base import Likelihood
from pdfunc.methods import METHODS, method_class
from pdfunc.methods.base import Method

Schema = dict[str, Any]
_BOUNDS = {"gt": "exclusiveMinimum", "ge": "minimum", "lt": "exclusiveMaximum", "le": "maximum"}


def config_schema() -> Schema:
    schema = TypeAdapter(Config).json_schema(schema_generator=_Generator)
    schema["required"].remove("model")  # the toy stands in for it
    return {"$schema": _Generator.schema_dialect} | schema | {"title": "pdfunc config"}


class _Generator(GenerateJsonSchema):
    """Adds what validators accept before pydantic sees it."""

    def generate_inner(self, schema: Any) -> Schema:
        found = super().generate_inner(schema)
        for name in _BOUNDS.keys() & found.keys():  # pydantic leaves its own names on a wrapper
            found[_BOUNDS[name]] = found.pop(name)
        return found

    def str_schema(self, schema: Any) -> Schema:
        return super().str_schema(schema) | {"type": ["string", "number"]}

    def model_schema(self, schema: Any) -> Schema:
        """A block may be left empty."""
        return super().model_schema(schema) | {"type": ["object", "null"]}

    def tagged_union_schema(self, schema: Any) -> Schema:
        return {"anyOf": [self.generate_inner(each) for each in schema["choices"].values()]}

    def function_before_schema(self, schema: Any) -> Schema:
        if _is_model(schema["schema"], Likelihood):
            return self._likelihoods()
        if _is_model(schema["schema"].get("values_schema", {}), Method):
            return self._methods()
        return super().function_before_schema(schema)

    def _block(self, options: Any, **properties: Schema) -> Schema:
        """A class's schema, with the key that chose the class as given."""
        options.model_rebuild()
        core = options.__pydantic_core_schema__
        block = dict(self.resolve_ref_schema(self.generate_inner(core)))
        block["properties"] = block["properties"] | properties
        block["required"] = [key for key in block.get("required", ()) if key not in properties]
        return block

    def _shared(self, name: str, schema: Schema) -> Schema:
        defined, reference = self.get_cache_defs_ref_schema(name)  # type: ignore[arg-type]
        self.definitions[defined] = schema
        return reference

    def _likelihoods(self) -> Schema:
        cases = [
            {
                "if": {"properties": {"kind": {"const": kind}}, "required": ["kind"]},
                "then": self._block(options, kind={"const": kind}),
            }
            for kind, options in LIKELIHOODS.items()
        ]
        kinds = {"enum": list(LIKELIHOODS)}
        unnamed = {"if": {"required": ["kind"]}, "else": {"maxProperties": 0}}
        block = {"type": "object", "properties": {"kind": kinds}, "allOf": [*cases, unnamed]}
        return self._shared("AnyLikelihood", {"anyOf": [kinds, block]})

    def _methods(self) -> Schema:
        """Options are those of `method`, which defaults to the label."""
        names = {"enum": list(METHODS)}
        blocks = {
            name: self._shared(f"{name}_options", self._block(method_class(name), method=names))
            for name in METHODS
        }
        cases = [
            {"if": {"properties": {"method": {"const": name}}}, "then": block}
            for name, block in blocks.items()
        ]
        has_method = {"type": "object", "required": ["method"]}
        named = self._shared(
            "AnyMethod", has_method | {"properties": {"method": names}, "allOf": cases}
        )
        by_label = {
            "type": "object",
            "minProperties": 1,
            "properties": {
                name: {"if": has_method, "then": named, "else": block}
                for name, block in blocks.items()
            },
            "additionalProperties": named,
        }
        return {"anyOf": [by_label, {"type": "array", "items": names, "minItems": 1}]}


def _is_model(schema: Any, model: Any) -> bool:
    """Seen through validators and references."""
    while schema.get("type", "").startswith("function") and "schema" in schema:
        schema = schema["schema"]
    reference = str(schema.get("schema_ref") or schema.get("ref"))
    return reference.startswith(f"{model.__module__}.{model.__qualname__}:")
