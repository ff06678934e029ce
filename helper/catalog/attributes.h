// Checks the attributes of a call against those that a kernel declares.
#ifndef JITKERN_HELPER_CATALOG_ATTRIBUTES_H_
#define JITKERN_HELPER_CATALOG_ATTRIBUTES_H_

#include <span>

#include "helper/catalog/entry.h"
#include "jitkern/catalog.h"

namespace jitkern::catalog {

// Sets values[i] for each of `settings`, from `given` or to its preset.
void ReadSettings(std::span<const Setting> settings, Span<Attribute> given,
                  double* values);

// Throws unless each of `given` is declared, with a value of the same kind.
void CheckAttributes(Span<Attribute> declared, Span<Attribute> given);

// The name of the preset, if it is an activation or a pool; else null.
const char* PresetText(const Setting& setting);

Attribute PresetOf(const Setting& setting);

}  // namespace jitkern::catalog

#endif  // JITKERN_HELPER_CATALOG_ATTRIBUTES_H_
