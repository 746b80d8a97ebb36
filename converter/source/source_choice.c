/* A checksum decides alone. Without one, a file that is taken in spite of a doubt has a remark. */
#include "converter/source/source_choice.h"

#include <errno.h>

#include "common/base/error.h"
#include "common/base/fd.h"
#include "converter/source/sharing.h"

static bool check_sharing(const SourceChoice *choice, Candidate candidate, const char *real,
                          GError **error)
{
	if (!choice->is_for_sharing)
		return true;
	g_autofree char *served = g_canonicalize_filename(choice->recorded, "/");

	if (!sharing_is_source(candidate.is_from_server ? served : real))
		return fail(error, ERROR_UNSUPPORTED,
		            "%s is left out, since it is not named as a source file is",
		            candidate.path);
	/* These vouch for a file, but do not make it source: a key's checksum can be known. */
	if (*choice->checksum || candidate.is_from_server)
		return true;
	if (candidate.top)
		return sharing_is_below(real, candidate.top) ||
		       fail(error, ERROR_UNSUPPORTED, "%s is left out, since it leads out of %s",
		            candidate.path, candidate.top);
	return choice->is_from_here || fail(error, ERROR_UNSUPPORTED,
	                                    "%s is left out, since the profile is not known to be "
	                                    "this machine's; " SOURCE_CURE,
	                                    candidate.path);
}

/* NULL with no error if there is no such file. */
static const SourceText *read_candidate(const SourceChoice *choice, Candidate candidate,
                                        GError **error)
{
	auto_fd int fd = fd_open_regular(candidate.path);

	if (fd < 0) {
		if (errno == EINVAL)
			g_set_error(error, STACKTAP_ERROR, ERROR_UNSUPPORTED,
			            "%s is not a regular file", candidate.path);
		else if (errno != ENOENT && errno != ENOTDIR && errno != ENAMETOOLONG)
			error_set_from_errno(error, "cannot read %s", candidate.path);
		return NULL;
	}
	g_autofree char *real = g_file_read_link(fd_path(fd).text, error);

	if (!real || !check_sharing(choice, candidate, real, error))
		return NULL;
	SourceText *text = g_hash_table_lookup(choice->texts, real);

	if (!text && (text = source_text_read(fd, candidate.path, error)))
		g_hash_table_insert(choice->texts, g_steal_pointer(&real), text);
	return text;
}

static Fit weigh_lines(const SourceChoice *choice, Candidate candidate, const SourceText *text,
                       char **remark)
{
	g_autofree char *flaw = NULL;
	Likeness likeness = likeness_of(text, choice->expected, &flaw);

	if (candidate.is_partial && likeness == LIKENESS_FOREIGN)
		return FIT_NONE;
	if (flaw) {
		*remark = g_strdup_printf("%s is not the version that ran: %s", text->path, flaw);
		return FIT_MOVED;
	}
	if (candidate.is_partial && likeness == LIKENESS_UNTOLD) {
		*remark = g_strdup_printf("%s is taken for %s by its name alone", text->path,
		                          choice->recorded);
		return FIT_BY_NAME;
	}
	return likeness == LIKENESS_CLOSE ? FIT_CLOSE : FIT_LIKELY;
}

static Fit weigh_text(const SourceChoice *choice, Candidate candidate, const SourceText *text,
                      char **remark)
{
	if (!*choice->checksum)
		return candidate.is_from_server ? FIT_EXACT
		                                : weigh_lines(choice, candidate, text, remark);
	if (source_text_has_checksum(text, choice->checksum))
		return FIT_EXACT;
	*remark = g_strdup_printf("%s has another checksum than the build's; give the folder of "
	                          "that version with --source-dir",
	                          text->path);
	return FIT_NONE;
}

static bool is_rival(const SourceChoice *choice, Candidate candidate)
{
	return candidate.top && candidate.top == choice->taken.top &&
	       candidate.rank == choice->taken.rank && !choice->remark;
}

void source_choice_weigh(SourceChoice *choice, Candidate candidate)
{
	if (choice->fit == FIT_EXACT ||
	    (choice->fit == FIT_CLOSE && !candidate.is_from_server && !is_rival(choice, candidate)))
		return;
	g_autoptr(GError) error = NULL;
	const SourceText *text = read_candidate(choice, candidate, &error);
	g_autofree char *remark = error ? g_strdup(error->message) : NULL;
	Fit fit = text ? weigh_text(choice, candidate, text, &remark) : FIT_NONE;

	if (fit > choice->fit || (!choice->text && !choice->remark)) {
		g_free(choice->remark);
		choice->fit = fit;
		choice->taken = candidate;
		choice->text = fit ? text : NULL;
		choice->remark = g_steal_pointer(&remark);
	} else if (fit == choice->fit && is_rival(choice, candidate) &&
	           !g_bytes_equal(text->bytes, choice->text->bytes)) {
		choice->remark =
			g_strdup_printf("%s is taken, but %s fits as well; narrow --source-dir",
		                        choice->text->path, text->path);
	}
}
