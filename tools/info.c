/* SPDX-License-Identifier: BSD-2-Clause */
/* uet info: what a job started here would use, and what would hurt it. */
#include "tools/advice.h"
#include "tools/command.h"
#include "tools/nic.h"
#include "tools/output.h"
#include "tools/provider.h"

#include <inttypes.h>
#include <stdlib.h>

#define RANKS_MAX 10000000

static const char *look_up(const char *name)
{
	return getenv(uet_format("FI_UET_%s", name).text);
}

static json_t *describe_settings(void)
{
	json_t *settings = json_array();

	for (const struct uet_setting *setting = uet_setting_table; setting->name; setting++) {
		const char *typed = look_up(setting->name) ?: "";

		json_array_append_new(settings,
				      json_pack("{ss+ so sb}", "name", "FI_UET_", setting->name,
						"value",
						uet_json_name(*typed ? typed : setting->if_unset),
						"set", *typed != '\0'));
	}
	return settings;
}

static json_t *gather(const struct uet_settings *settings, struct uet_job_size job)
{
	json_t *described = describe_settings(), *nics = json_array(), *info;
	struct fi_info *offers = uet_provider_offers();
	struct uet_endpoint endpoint;

	for (const struct fi_info *offer = offers; offer; offer = offer->next)
		json_array_append_new(nics, uet_nic_describe(offer));
	/* Only opening an endpoint tells which back end works. */
	uet_endpoint_open(&endpoint, offers);
	info = json_pack("{ss ss ss so so so}", "version", PACKAGE_VERSION, "libfabric",
			 uet_format("%u.%u", FI_MAJOR(fi_version()), FI_MINOR(fi_version())).text,
			 "backend", endpoint.backend, "interfaces", nics, "settings", described,
			 "findings",
			 uet_advise(settings, json_array_get(nics, 0), endpoint.backend, job));
	uet_endpoint_close(&endpoint);
	fi_freeinfo(offers);
	return info;
}

static void print(const json_t *info)
{
	const json_t *findings = json_object_get(info, "findings");
	struct uet_table table = {};

	printf("uet %s on libfabric %s, with the %s back end. Jobs take the first interface.\n\n",
	       uet_json_text(info, "version"), uet_json_text(info, "libfabric"),
	       uet_json_text(info, "backend"));
	uet_table_add(&table, UET_BOLD, "INTERFACE\tADDRESS\tMTU\tSPEED\tDRIVER\tFIRMWARE");
	uet_json_for_each (nic, json_object_get(info, "interfaces"))
		uet_table_add(&table, UET_PLAIN, "%s\t%s\t%" PRIu64 "\t%s\t%s\t%s",
			      uet_json_text(nic, "name"), uet_json_text(nic, "address"),
			      uet_json_count(nic, "mtu"),
			      uet_format_rate((double)uet_json_count(nic, "bits_per_s")).text,
			      uet_json_text(nic, "driver"), uet_json_text(nic, "firmware"));
	uet_table_print(&table);

	putchar('\n');
	uet_table_add(&table, UET_BOLD, "SETTING\tFROM\tVALUE");
	uet_json_for_each (setting, json_object_get(info, "settings"))
		uet_table_add(&table, UET_PLAIN, "%s\t%s\t%s", uet_json_text(setting, "name"),
			      json_is_true(json_object_get(setting, "set")) ? "environment"
									    : "default",
			      uet_json_text(setting, "value"));
	uet_table_print(&table);

	if (!json_array_size(findings))
		uet_print(stdout, UET_GOOD, "\nNothing found that would hurt a job.\n");
	uet_json_for_each (finding, findings) {
		uet_print(stdout, UET_BAD, "\nProblem: %s.\n", uet_json_text(finding, "problem"));
		uet_print(stdout, UET_PLAIN, "   Cure: %s\n", uet_json_text(finding, "cure"));
	}
}

static int run(const struct uet_command *command, int argc, char **argv)
{
	struct uet_job_size job = { .ranks = 256, .ranks_per_host = 8 };
	const char *json_path = nullptr;
	const struct uet_option options[] = {
		{ "ranks", "N", "judge the conntrack table for a job of N ranks (256)",
		  .count = &job.ranks, .least = 1, .most = RANKS_MAX },
		{ "ranks-per-host", "N", "of which N run here (8)", .count = &job.ranks_per_host,
		  .least = 1, .most = RANKS_MAX },
		UET_JSON_OPTION(&json_path),
		{},
	};
	struct uet_settings settings;
	json_t *info;

	uet_parse_options(command, options, nullptr, argc, argv);
	job.ranks_per_host = MIN(job.ranks_per_host, job.ranks);
	uet_file_check(json_path);
	if (uet_settings_load(&settings, look_up))
		return UET_EXIT_FAILED;
	info = gather(&settings, job);
	if (!uet_is_stdout(json_path))
		print(info);
	uet_write_json(json_path, info);
	json_decref(info);
	uet_settings_fini(&settings);
	return UET_EXIT_OK;
}

const struct uet_command uet_info_command = {
	.name = "info",
	.summary = "show what a job would use on this host, and what would hurt it",
	.description =
		"Shows the interfaces, the back end and the settings that a job started from this\n"
		"shell would use, and what on this host would hurt it, each with its cure.\n",
	.run = run,
};
