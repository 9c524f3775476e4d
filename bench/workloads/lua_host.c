/* Runs a script in Debian's own build of Lua. Needs liblua5.4-dev, and liblua5.4-0-dbg for names. */
#include <lauxlib.h>
#include <lualib.h>

static const char script[] = "local lines = {} "
                             "for i = 1, 2000 do "
                             "  lines[i] = ('%d:%s'):format(i, ('x'):rep(i % 90)) "
                             "  pcall(function() if i % 100 == 0 then error({i}) end end) "
                             "end "
                             "print(#table.concat(lines, ','):gsub('x+', string.upper))";

int main(void)
{
    lua_State *lua = luaL_newstate();
    luaL_openlibs(lua);
    int status = luaL_dostring(lua, script);
    lua_close(lua);
    return status;
}
