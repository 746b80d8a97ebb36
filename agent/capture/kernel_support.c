#include "agent/capture/kernel_support.h"

#include <linux/capability.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "agent/capture/kernel_types.h"
#include "common/base/error.h"
#include "common/base/log.h"

#define VERSION(major, minor, patch) (((major)*1000 + (minor)) * 1000 + (patch))

static int64_t parse_version(const char *text)
{
	int64_t number = 0;

	for (int part = 0; part < 3; part++) {
		char *end = (char *)text;

		number = number * 1000 +
		         (g_ascii_isdigit(*text) ? MIN(g_ascii_strtoll(text, &end, 10), 999) : 0);
		text = *end == '.' ? end + 1 : "";
	}
	return number;
}

/* Debian calls every 6.1 kernel 6.1.0, and has the patch level in the version. */
static int64_t upstream_version(const char *release, const char *version)
{
	const char *debian = strstr(version, "Debian ");

	return MAX(parse_version(release), debian ? parse_version(debian + strlen("Debian ")) : 0);
}

/*
 * Under PREEMPT_RT a spinlock sleeps, which the sampling interrupt must not. These are the first
 * releases of each series with "bpf: Use raw_spinlock_t in ringbuf" (CVE-2024-50138).
 */
static bool has_raw_ring_lock(int64_t number)
{
	return number >= VERSION(6, 11, 6) ||
	       (number >= VERSION(6, 6, 84) && number < VERSION(6, 7, 0)) ||
	       (number >= VERSION(6, 1, 115) && number < VERSION(6, 2, 0));
}

bool kernel_version_check(const char *release, const char *version, bool allow_unsafe,
                          GError **error)
{
	int64_t number = upstream_version(release, version);

	if (number < VERSION(5, 19, 0))
		return fail(error, ERROR_UNSUPPORTED,
		            "Linux %s is too old; the agent needs 6.1.36 or later", release);
	/* With hardened usercopy, these take a lock when BPF reads user memory, even in an
	 * interrupt. */
	bool can_freeze = number <= VERSION(6, 1, 35) ||
	                  (number >= VERSION(6, 2, 0) && number <= VERSION(6, 3, 9));
	if (can_freeze && !allow_unsafe)
		return fail(error, ERROR_UNSUPPORTED,
		            "Linux %s can freeze when BPF reads a user stack; update to 6.1.36, "
		            "6.3.10 or later, or pass --allow-unsafe-kernel if this one has the "
		            "fix or no hardened usercopy",
		            release);
	if (strstr(version, "PREEMPT_RT") && !has_raw_ring_lock(number) && !allow_unsafe)
		return fail(
			error, ERROR_UNSUPPORTED,
			"Linux %s with PREEMPT_RT can freeze when BPF writes a sample; update to "
			"6.1.115, 6.6.84, 6.11.6 or later, or pass --allow-unsafe-kernel if this "
			"one has the fix for CVE-2024-50138",
			release);
	return true;
}

static bool has_capability(unsigned capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	syscall(SYS_capget, &header, sets);
	return sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

static bool check_capabilities(GError **error)
{
	bool has_bpf = has_capability(CAP_BPF), has_perfmon = has_capability(CAP_PERFMON);
	const char *missing = has_bpf       ? "CAP_PERFMON"
	                      : has_perfmon ? "CAP_BPF"
	                                    : "CAP_BPF and CAP_PERFMON";

	if ((has_bpf && has_perfmon) || has_capability(CAP_SYS_ADMIN))
		return true;
	return fail(error, ERROR_FAILED, "not permitted to sample; run with sudo, or grant %s",
	            missing);
}

static void warn_of_limits(void)
{
	if (!has_capability(CAP_SYS_PTRACE))
		log_warning("without CAP_SYS_PTRACE, other users' programs may get no stacks; run "
		            "with sudo, or grant it");
	if (!has_capability(CAP_DAC_READ_SEARCH) && !has_capability(CAP_DAC_OVERRIDE))
		log_warning("without CAP_DAC_READ_SEARCH, private files get no names; run with "
		            "sudo, or grant it");
	if (!has_capability(CAP_CHECKPOINT_RESTORE) && !has_capability(CAP_SYS_ADMIN))
		log_warning("without CAP_CHECKPOINT_RESTORE, deleted libraries get no names; run "
		            "with sudo, or grant it");
}

bool kernel_support_check(bool allow_unsafe, GError **error)
{
	struct utsname kernel;

	uname(&kernel);
	if (!kernel_version_check(kernel.release, kernel.version, allow_unsafe, error))
		return false;
	if (access(KERNEL_TYPES_PATH, R_OK) < 0)
		return fail(error, ERROR_UNSUPPORTED,
		            "there is no " KERNEL_TYPES_PATH
		            "; mount /sys, or boot a kernel built with CONFIG_DEBUG_INFO_BTF");
	if (!check_capabilities(error))
		return false;
	warn_of_limits();
	return true;
}
