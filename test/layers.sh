#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause
# Includes point down the layers.
set -euo pipefail
cd "$(dirname "$0")/.."

# What each layer may include besides itself and common/.
declare -A below=(
	[prov/fi]='prov/engine prov/ses prov/wire'
	[prov/engine]='prov/ses prov/pds prov/cc prov/tss prov/wire prov/net'
	[prov/ses]='prov/pds prov/wire'
	[prov/pds]='prov/cc prov/wire'
	[prov/cc]='prov/wire'
	[prov/tss]='prov/wire'
	[prov/wire]=''
	[prov/net]=''
	[nccl-plugin]=''
	[common]=''
)

layer_of() {
	[[ $1 =~ ^(prov/)?[^/]+ ]] && echo "${BASH_REMATCH[0]}"
}

includes=0 faults=0
while IFS=: read -r file line directive; do
	header=${directive#*[\"<]}
	from=$(layer_of "$file") to=$(layer_of "$header")
	((++includes))
	if [[ ! -v below[$from] ]]; then
		echo "$file: $from is not in this test's table of layers"
	elif [[ $header == *..* || " $from common ${below[$from]} " != *" $to "* ]]; then
		echo "$file:$line: $from may not $directive"
	else
		continue
	fi
	((++faults))
done < <(grep -rnE --include='*.[ch]' '^#\s*include\s*("|<(prov|test|bench)/)' common nccl-plugin prov)

echo "$includes includes, $faults that do not point down"
((includes > 0 && faults == 0))
