-- Makes every kind of Lua object: tables, strings, closures, coroutines, userdata and compiled chunks.
local function counter(start)
    local count = start
    return function() count = count + 1; return count end
end

local kept = {}
for i = 1, 2000 do
    local list = {}
    for j = 1, i % 20 do list[j] = j end
    local record = {name = "item" .. i, list = list, next = counter(i), text = string.rep("x", 50 + i % 100)}
    record[i + 0.5] = true
    if i % 10 == 0 then
        local worker = coroutine.wrap(function(n) while true do n = coroutine.yield(n + record.next()) end end)
        worker(worker(i))
        for word in string.gmatch("one two three " .. i, "%w+") do record[word] = #word end
        record.chunk = load("local a, b = ...; return function() return a + b + " .. i .. " end")
    end
    kept[i % 500 + 1] = record
end
print(#kept)
