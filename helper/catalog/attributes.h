// Checks the attributes of a call against those that a kernel declares.
#ifndef JITKERN_HELPER_CATALOG_ATTRIBUTES_H_
#define JITKERN_HELPER_CATALOG_ATTRIBUTES_H_

#include <span>

#include "helper/catalog/entry.h"
#include "jitkern/catalog.h"

namespace jitkern::catalog {

// Sets values[i] for each of `declared`, from `given` or else to its default.
void ReadAttributes(std::span<const AttributeSpec> declared,
                    Span<Attribute> given, double* values);

// Throws unless each of `given` is declared, with a value of the same kind.
void CheckAttributes(Span<Attribute> declared, Span<Attribute> given);

// An activation or a pool is given by its name.
Attribute DefaultOf(const AttributeSpec& attribute);

}  // namespace jitkern::catalog

#endif  // JITKERN_HELPER_CATALOG_ATTRIBUTES_H_
