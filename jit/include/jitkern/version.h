/* The version of jitkern, and the mark of its exported names. Valid C. */
#ifndef JITKERN_VERSION_H_
#define JITKERN_VERSION_H_

#define JITKERN_VERSION_MAJOR 0
#define JITKERN_VERSION_MINOR 3
#define JITKERN_VERSION_PATCH 0

#define JITKERN_API __attribute__((visibility("default")))

#endif /* JITKERN_VERSION_H_ */
