#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause
# Holds the simulator's scenarios to what their files expect. docs/simulator.md has the larger one.
set -euo pipefail
simulate=${UET_BUILD:-.}/test/sim/simulate
scenarios=$(dirname "$0")/scenarios

for file in reference varied sharing; do
	"$simulate" "$scenarios/$file.ini"
done

# A wrong file is refused, with the line that is wrong.
status=0
message=$("$simulate" <(printf '[x]\nrate = fast\n') 2>&1) || status=$?
((status == 2)) && [[ $message == *":2: 'rate = fast': expected a rate"* ]]
