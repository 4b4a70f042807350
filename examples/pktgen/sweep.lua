-- SPDX-License-Identifier: BSD-3-Clause
--
-- For Pktgen-DPDK: send on port 0 at each frame size, and append a line for each to a CSV file.
-- What comes back is counted on Pktgen's last port. It works with any driver.
-- Give the port a mac= of its own, so that the kernel keeps its traffic.
--
--   SWEEP_DESTINATION  the far end's MAC address. It has no default, since a switch sends frames
--                      for an address that it does not know to its whole network.
--   SWEEP_LABEL        the first column, such as the driver's name (default "port")
--   SWEEP_FILE         default "sweep.csv"
--   SWEEP_SIZES        bytes, with the CRC (default "64 128 256 512 1024 1280 1518")
--   SWEEP_SECONDS      how long to measure each size (default 10)
--   SWEEP_RATE         percent of the link's speed, from 0.01 (default 100)

-- Pktgen samples the ports' counters once a second.
local SAMPLE_MS = 1000
local HEADER = "label,frame_bytes,tx_pps,rx_pps,sent,received,missed,errors\n"
local START_SECONDS = 30
local SENDER = 0
local receiver = pktgen.portCount() - 1

local function number(name, text, least, most)
	local value = tonumber(text)
	if not value or value < least or value > most then
		error(("%s: '%s' is not a number from %g to %g"):format(name, text, least, most), 0)
	end
	return value
end

local function address(text)
	if not text:match("^%x%x" .. (":%x%x"):rep(5) .. "$") then
		error(("SWEEP_DESTINATION: '%s' is not the far end's MAC address"):format(text), 0)
	end
	return text
end

local function read_settings()
	local settings = {
		destination = address(os.getenv("SWEEP_DESTINATION") or ""),
		label = os.getenv("SWEEP_LABEL") or "port",
		file = os.getenv("SWEEP_FILE") or "sweep.csv",
		seconds = number("SWEEP_SECONDS", os.getenv("SWEEP_SECONDS") or "10", 1, 86400) // 1,
		rate = number("SWEEP_RATE", os.getenv("SWEEP_RATE") or "100", 0.01, 100),
		sizes = {},
	}
	for word in (os.getenv("SWEEP_SIZES") or "64 128 256 512 1024 1280 1518"):gmatch("[^%s,]+") do
		table.insert(settings.sizes, number("SWEEP_SIZES", word, 64, 1518) // 1)
	end
	if #settings.sizes == 0 then
		error("SWEEP_SIZES names no size", 0)
	end
	return settings
end

-- kind is "port" for totals, or "rate" for the last second.
local function counters(kind)
	local ports = pktgen.portStats("all", kind)
	return {
		sent = ports[SENDER].opackets,
		received = ports[receiver].ipackets,
		missed = ports[receiver].imissed,
		errors = ports[SENDER].oerrors + ports[receiver].ierrors,
	}
end

-- After a start Pktgen first rewrites every packet in its pool, which can take seconds.
local function await_sending(sent_before)
	for _ = 1, START_SECONDS do
		pktgen.delay(SAMPLE_MS)
		if counters("port").sent > sent_before then
			return
		end
	end
	error("port 0 sends nothing. Is its link up?", 0)
end

-- The rates leave out the first seconds. The totals cover the whole run, and the drain after it.
local function measure(size, settings)
	local before = counters("port")
	local tx, rx = 0, 0

	pktgen.set(tostring(SENDER), "size", size)
	pktgen.set(tostring(SENDER), "rate", settings.rate)
	pktgen.start(tostring(SENDER))
	await_sending(before.sent)
	pktgen.delay(SAMPLE_MS)
	for _ = 1, settings.seconds do
		pktgen.delay(SAMPLE_MS)
		local rate = counters("rate")
		tx, rx = tx + rate.sent, rx + rate.received
	end
	pktgen.stop(tostring(SENDER))
	pktgen.delay(2 * SAMPLE_MS)

	local after = counters("port")
	return ("%s,%d,%d,%d,%d,%d,%d,%d\n"):format(settings.label, size,
		tx // settings.seconds, rx // settings.seconds,
		after.sent - before.sent, after.received - before.received,
		after.missed - before.missed, after.errors - before.errors)
end

local function sweep()
	local settings = read_settings()
	local file = assert(io.open(settings.file, "a"))

	if file:seek("end") == 0 then
		file:write(HEADER)
	end
	pktgen.set(tostring(SENDER), "count", 0)
	pktgen.set_mac(tostring(SENDER), "dst", settings.destination)
	for _, size in ipairs(settings.sizes) do
		file:write(measure(size, settings))
		file:flush()
	end
	file:close()
end

pktgen.screen("off")
local ok, problem = pcall(sweep)
if not ok then
	io.stderr:write("sweep.lua: ", tostring(problem), "\n")
	-- Pktgen's own way out always reports success.
	pktgen.stop(tostring(SENDER))
	os.exit(1)
end
pktgen.quit()
