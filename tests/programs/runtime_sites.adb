--  Overloads in a package, a string of the runtime's, and an instance of one of its generics.
with Ada.Containers.Doubly_Linked_Lists;
with Ada.Strings.Unbounded;

procedure Runtime_Sites is
   package Lists is new Ada.Containers.Doubly_Linked_Lists (Integer);
   Text : Ada.Strings.Unbounded.Unbounded_String;
   List : Lists.List;

   package Grid is
      procedure Build (Size : Integer);
      procedure Build (Wanted : Boolean);
   end Grid;

   package body Grid is
      procedure Build (Size : Integer) is
      begin
         Text := Ada.Strings.Unbounded.To_Unbounded_String (Size);
      end Build;

      procedure Build (Wanted : Boolean) is
      begin
         List.Append (Boolean'Pos (Wanted), Count => 100);
      end Build;
   end Grid;
begin
   Grid.Build (7000);
   Grid.Build (True);
end Runtime_Sites;
